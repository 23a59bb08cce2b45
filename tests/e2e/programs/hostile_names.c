// Gives a heap, a mark and a scope names that are markup, and frees a block twice.
// With an argument, it also has that many scopes and marks with long names.
#include <memreel/memreel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MARKUP "<img src=x onerror=console.error(1)>"

static char pool[1 << 20];

static void flood(memreel_heap heap, int count) {
    char name[250] = {0};
    for (int i = 0; i < count; ++i) {
        memset(name, 1, sizeof name - 1);
        name[snprintf(name, 16, "%d", i)] = '\xff';
        memreel_mark(name);
        memreel_scope_push("asset", name);
        memreel_allocate(heap, pool + 8192 + 16 * (size_t)i, 16);
        memreel_scope_pop();
    }
}

int main(int argc, char** argv) {
    const memreel_heap heap = memreel_heap_create(MARKUP);
    memreel_heap_add_core(heap, pool, sizeof pool);
    memreel_mark(MARKUP);
    memreel_scope_push("asset", MARKUP);
    memreel_allocate(heap, pool + 4096, 64);
    memreel_free(heap, pool + 4096);
    memreel_free(heap, pool + 4096);
    memreel_allocate(heap, pool, 4096);  // the line that the source view shows
    memreel_scope_pop();
    flood(heap, argc > 1 ? atoi(argv[1]) : 0);
    return 0;
}
