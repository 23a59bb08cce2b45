#include "recorder/linking/next.hpp"

#include <optional>

#include "recorder/linking/linkage.hpp"
#include "recorder/linking/mapped_elf.hpp"

namespace memreel::recorder {

constinit Allocator allocator;

void Allocator::look_up_all() {
    [](auto&... functions) { (functions.get(), ...); }(malloc, free, calloc, realloc, memalign, aligned_alloc,
                                                       posix_memalign, valloc, pvalloc);
    has_code_at(0);
    c_library().prepare();
}

bool Allocator::has_code_at(uint64_t address) {
    // The first call comes before any second thread, at the latest from look_up_all().
    static const std::optional<MappedElf> kLibrary = [this] {
        const auto code = reinterpret_cast<uint64_t>(find_definition(malloc.name()).address);
        std::optional<MappedElf> library;
        for_each_module([&](const MappedElf& module) {
            if (module.contains(code)) library = module;
            return library.has_value();
        });
        return library;
    }();
    return kLibrary && kLibrary->contains(address);
}

}  // namespace memreel::recorder
