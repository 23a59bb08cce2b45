// A program with an allocator built in. With -fvisibility=hidden, only the program itself can see it.
#include <stddef.h>

static _Alignas(16) char arena[1 << 20];
static size_t used;

void* malloc(size_t size) {
    return arena + (used += (size + 15) & ~(size_t)15) - ((size + 15) & ~(size_t)15);
}
void* calloc(size_t count, size_t size) { return malloc(count * size); }
void free(void* block) { (void)block; }

int main(void) {
    free(malloc(1000));
    return 0;
}
