#include "recorder/next.hpp"

namespace memreel::recorder {

constinit Allocator allocator;

void Allocator::look_up_all() {
    [](auto&... functions) { (functions.get(), ...); }(malloc, free, calloc, realloc, memalign, aligned_alloc,
                                                       posix_memalign, valloc, pvalloc);
}

}  // namespace memreel::recorder
