// A pool that hands out offsets, beside an ordinary heap in which a null block is a failed allocation.
#include <memreel/memreel.h>

#define AT(offset) ((const void*)(uintptr_t)(offset))

int main(void) {
    const memreel_heap pool = memreel_heap_create_offsets("pool");
    memreel_heap_add_core(pool, AT(0), 1 << 20);
    memreel_allocate(pool, AT(0), 100);
    memreel_reallocate(pool, AT(0), AT(4096), 200);
    memreel_allocate(pool, AT(0), 300);
    memreel_free(pool, AT(0));
    memreel_reallocate(pool, AT(4096), AT(0), 4000);
    memreel_allocate(pool, AT(8192), 50);

    const memreel_heap plain = memreel_heap_create("plain");
    memreel_allocate(plain, NULL, 70000);
    memreel_allocate(plain, AT(4096), 6);
    return 0;
}
