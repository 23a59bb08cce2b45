// Usage: countable COUNT. Replaces blocks in an order that a test can work out, and keeps the number
// that it has allocated in the file `progress`.
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "target.h"

enum { SLOTS = 1009 };

int main(int argc, char** argv) {
    static void* slots[SLOTS];
    CHECK(argc == 2);
    const int file = open("progress", O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(ftruncate(file, 16) == 0);
    volatile int64_t* progress = mmap(NULL, 16, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    progress[1] = getpid();
    for (int64_t i = 0, count = atol(argv[1]); i < count; progress[0] = ++i) {
        free(slots[i % SLOTS]);
        CHECK(slots[i % SLOTS] = malloc(1 + i * i % 997));
    }
    return write(1, "done\n", 5) != 5;
}
