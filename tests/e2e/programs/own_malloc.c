// A program with an allocator built in. With -fvisibility=hidden, only the program itself can see it.
#include <stddef.h>

static _Alignas(16) char arena[1 << 20];
static size_t used;

void* malloc(size_t size) {
    return arena + (used += (size + 15) & ~(size_t)15) - ((size + 15) & ~(size_t)15);
}
void* calloc(size_t count, size_t size) { return malloc(count * size); }
void free(void* block) { __asm__ volatile("" : : "r"(block)); }

struct Node {
    struct Node* next;
};

struct Node* volatile root;

// The second block is reached only through the first.
static inline __attribute__((always_inline)) struct Node* make_pair(size_t size) {
    struct Node* node = malloc(size);
    node->next = malloc(size);
    return node;
}
__attribute__((noipa)) void kept(void) { root = make_pair(100); }
__attribute__((noipa)) void lost(void) { make_pair(1500); }

int main(void) {
    lost();
    kept();
    free(malloc(1000));
    return 0;
}
