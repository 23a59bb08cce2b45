#pragma once

// Which module an address belongs to. Nothing here takes a lock of the loader: the caller may be inside the
// allocator, for which the lock's holder is waiting, or in a forked child that inherited the lock held.

#include <link.h>

#include <cstdint>
#include <optional>
#include <span>

#include "recorder/attributes.hpp"

namespace memreel::recorder {

struct Extent {
    uint64_t begin = 0;
    uint64_t end = 0;

    bool contains(uint64_t address) const { return address - begin < end - begin; }
};

struct ModuleLocation {
    const link_map* map;
    std::span<const Elf64_Phdr> segments;
    Extent extent;
    uint64_t eh_frame_header;  // 0 if there is none
};

std::optional<ModuleLocation> find_module(uint64_t address);
// How find_module() works with musl, and before glibc 2.35. It takes a few system calls for each module.
std::optional<ModuleLocation> search_module_list(uint64_t address);

// Whether an address in the extent of a module that was found earlier still belongs to that module.
bool is_still_in_module(uint64_t address, const link_map* map, Extent extent);

bool is_executable(const link_map& map);
// Empty for the executable. musl has a name for that, but it may be a script's.
const char* name_of(const link_map& map);
// Where the dynamic loader's code and tables lie. Empty unless it is a module of its own.
Extent loader_extent();

// The linker's names for where the recorder begins, and where its code ends.
extern "C" MEMREEL_HIDDEN const char __ehdr_start[], _etext[];

inline Extent recorder_code() {
    return {reinterpret_cast<uint64_t>(__ehdr_start), reinterpret_cast<uint64_t>(_etext)};
}

}  // namespace memreel::recorder
