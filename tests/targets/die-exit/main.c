#include <string.h>
#include <unistd.h>

#include "target.h"

FRAME void* released_last(void) { return malloc(3030); }
FRAME void final_block(void) { KEEP(malloc(5150)); }

int main(int argc, char** argv) {
    void* p = released_last();
    puts("ok");
    fflush(stdout);
    final_block();
    free(p);
    if (argc > 1 && !strcmp(argv[1], "abort")) abort();
    _exit(42);
}
