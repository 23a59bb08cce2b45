/* A pool inside a block of malloc's, whose one slot has two owners in turn. Prints the slot's address. */
#include <memreel/memreel.h>
#include <stdio.h>
#include <stdlib.h>

static memreel_heap pool;

__attribute__((noinline)) static void first_owner(char* slot) { memreel_allocate(pool, slot, 100); }
__attribute__((noinline)) static void give_back(char* slot) { memreel_free(pool, slot); }
__attribute__((noinline)) static void second_owner(char* slot) { memreel_allocate(pool, slot, 40); }

int main(void) {
    char* core = malloc(4096);
    char* slot = core + 1024;
    pool = memreel_heap_create("pool\x1b[31m");
    memreel_heap_add_core(pool, core, 4096);
    memreel_mark("a");
    first_owner(slot);
    memreel_mark("b");
    give_back(slot);
    second_owner(slot);
    memreel_reallocate(pool, slot, core + 2048, 80);
    memreel_mark("c");
    memreel_reserve(core, 4096, "space");
    memreel_commit(core, 3000);
    memreel_decommit(core + 1000, 500);
    memreel_mark("d");
    printf("%p\n", (void*)slot);
    return 0;
}
