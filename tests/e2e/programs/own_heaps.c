// Uses every call of the header, rightly and wrongly. Valid as C99 and as C++.
#include <memreel/memreel.h>
#include <stdio.h>
#include <stdlib.h>

#define FRAME __attribute__((noinline))

static FRAME void in_pool(memreel_heap pool, char* block, size_t size) {
    memreel_allocate(pool, block, size);
}

static FRAME void sloppy(memreel_heap pool, char* core) {
    memreel_free(pool, core + 8);
    memreel_allocate(pool, core, 1);
    memreel_reallocate(pool, core + 8, core + 16, 1);
    memreel_allocate(12345, core, 1);
    memreel_heap_remove_core(pool, core + 100000, 8);
    memreel_release(core);
    memreel_scope_pop();
}

int main(void) {
    static char reserved[1 << 16];
    char* core = (char*)malloc(8192);
    const memreel_heap pool = memreel_heap_create("pool");
    const memreel_heap arena = memreel_heap_create("arena");
    memreel_heap_add_core(pool, core, 8192);
    memreel_heap_remove_core(pool, core + 4096, 1024);

    memreel_scope_push("asset", "rock.dds");
    memreel_scope_push("component", "Physics");
    memreel_scope_push("asset", "tree.dds");
    in_pool(pool, core, 1000);
    memreel_scope_pop();
    in_pool(pool, core + 1024, 200);
    memreel_scope_pop();
    memreel_scope_pop();

    memreel_allocate(arena, core, 30);
    memreel_heap_reset(arena);
    memreel_allocate(arena, core, 40);
    memreel_reallocate(arena, core, core + 64, 50);
    memreel_mark("loaded");
    memreel_heap_destroy(arena);

    memreel_reserve(reserved, sizeof reserved, "streaming");
    memreel_commit(reserved, 16384);
    memreel_decommit(reserved + 4096, 4096);
    sloppy(pool, core);
    puts("done");
    return 0;
}
