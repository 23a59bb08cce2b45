// Allocates and frees as many blocks as its argument says.
#include <stdlib.h>

int main(int argc, char** argv) {
    enum { kLive = 1024 };
    static void* volatile blocks[kLive];
    const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long i = 0; i < count; ++i) {
        free(blocks[i % kLive]);
        blocks[i % kLive] = malloc(16 + i % 7 * 24);
    }
    return 0;
}
