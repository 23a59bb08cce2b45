#include "recorder/linking/next.hpp"

#include "recorder/linking/module_finder.hpp"

namespace memreel::recorder {

constinit Allocator allocator;

void Allocator::look_up_all() {
    [](auto&... functions) { (functions.get(), ...); }(malloc, free, calloc, realloc, memalign, aligned_alloc,
                                                       posix_memalign, valloc, pvalloc);
    has_code_at(0);
}

bool Allocator::has_code_at(uint64_t address) {
    // The first call comes from look_up_all(), before any second thread.
    static const Extent kLibrary =
        find_module(reinterpret_cast<uint64_t>(malloc.get())).value_or(ModuleLocation{}).extent;
    return kLibrary.contains(address);
}

}  // namespace memreel::recorder
