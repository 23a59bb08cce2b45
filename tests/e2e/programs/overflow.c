// Keeps a block, and overruns another by as many bytes as its argument says.
#include "target.h"

FRAME static void keeps(void) { KEEP(malloc(500)); }

int main(int count, char** words) {
    keeps();
    char* volatile block = malloc(100);
    block[99 + atoi(words[1])] ^= 0x55;
    free(block);
}
