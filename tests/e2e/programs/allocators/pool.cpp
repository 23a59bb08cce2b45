#include <cstddef>
#include <stdexcept>

#include "target.h"

namespace engine {

class Arena {
public:
    FRAME void* allocate(std::size_t size, std::size_t alignment) {
        if (size > sizeof memory_) throw std::length_error("too large");
        used_ = (used_ + alignment - 1) / alignment * alignment + size;
        return memory_ + used_ - size;
    }
    FRAME void release(void* block) { last_ = block; }

    FRAME void* take(int size) { return allocate(size, 1); }
    FRAME void* take(std::size_t size) { return allocate(size, 1); }
    FRAME void* take_node() { return allocate(64, 8); }
    INLINED void* take_inline(std::size_t size) { return allocate(size, 2); }

private:
    char memory_[1 << 16];
    std::size_t used_ = 0;
    void* last_ = nullptr;
};

}  // namespace engine

// The compiler knows which registers this uses, and its caller keeps values in all the others.
static char slab[1 << 16];
static std::size_t slab_used;
static void* volatile slab_spare;
__attribute__((noinline, noclone)) static void* slab_alloc(std::size_t size) {
    return slab + (slab_used += size) - size;
}
__attribute__((noinline, noclone)) static void slab_free(void* block) { slab_spare = block; }

static engine::Arena arena;

FRAME void kept() { KEEP(arena.allocate(1000, 16)); }
FRAME void freed() { arena.release(arena.allocate(77, 8)); }
FRAME void node() { KEEP(arena.take_node()); }
FRAME void by_overload() {
    KEEP(arena.take(5));
    KEEP(arena.take(std::size_t{60}));
    KEEP(arena.take_inline(3));
}

FRAME void throws() {
    try {
        KEEP(arena.allocate(1 << 20, 8));
    } catch (const std::length_error&) {
        KEEP(arena.allocate(11, 8));
    }
}

FRAME double keeps_registers(long a, long b, long c, long d, long e, long f, double x, double y) {
    for (int i = 0; i < 10; ++i) {
        void* block = slab_alloc(a);
        if (i % 2 == 0) slab_free(block);
        a += 1, b += a, c += b, d += c, e += d, f += e;
        x = x * 1.5 + y, y = y + x;
    }
    return static_cast<double>(a + b + c + d + e + f) + x + y;
}

int main() {
    kept();
    freed();
    node();
    by_overload();
    throws();
    printf("%f\n", keeps_registers(1, 2, 3, 4, 5, 6, 0.25, 0.5));
}
