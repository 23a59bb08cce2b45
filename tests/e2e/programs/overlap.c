// Usage: overlap MEGABYTES MINE THEIRS. Holds a block, makes one file, and waits for the other.
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "target.h"

int main(int count, char** words) {
    CHECK(count == 4);
    void* block = malloc(atol(words[1]) * 1000000);
    KEEP(block);
    close(creat(words[2], 0600));
    while (access(words[3], F_OK) != 0) usleep(1000);
    usleep(1000);
    free(block);
}
