#include "recorder/linking/next.hpp"

#include <dlfcn.h>

namespace memreel::recorder {

constinit Allocator allocator;

void Allocator::look_up_all() {
    [](auto&... functions) { (functions.get(), ...); }(malloc, free, calloc, realloc, memalign, aligned_alloc,
                                                       posix_memalign, valloc, pvalloc);
}

bool Allocator::has_code_at(uint64_t address) {
    dl_find_object asked;
    dl_find_object own;
    return _dl_find_object(reinterpret_cast<void*>(address), &asked) == 0 &&
           _dl_find_object(reinterpret_cast<void*>(malloc.get()), &own) == 0 &&
           asked.dlfo_link_map == own.dlfo_link_map;
}

}  // namespace memreel::recorder
