#pragma once

#include <string>
#include <vector>

#include "model/ids.hpp"
#include "model/pages.hpp"
#include "model/range_map.hpp"

namespace memreel::inline model {

// What resident pages belong to, as far as /proc/PID/maps and the recorder can tell.
enum class AreaKind : uint8_t {
    kAnonymous,
    kFile,        // code, or any other mapped file
    kStaticData,  // what a module has written to, and its zeroed data
    kBreak,       // the kernel's [heap]: glibc's main arena, or whoever calls sbrk
    kArena,       // glibc's other arenas
    kStack,
    kRecorder,
};

// The resident pages of one kind and name.
struct ResidentArea {
    AreaKind kind{};
    std::string name;  // of the file
    uint64_t bytes = 0;
    uint64_t count = 0;  // of stacks or arenas
    // The ranges of resident pages, in address order. They are left out for pages that cannot be written,
    // since those hold no blocks.
    std::vector<Range> runs;
};

// The totals of a residency sample, which is a list of the pages that were resident at one instant.
struct ResidencySummary {
    Step step = 0;
    Ticks time = 0;
    uint64_t resident_bytes = 0;
    uint64_t recorder_bytes = 0;       // the recorder's share of resident_bytes
    uint64_t live_bytes = 0;           // in the heaps
    uint64_t most_resident_bytes = 0;  // the kernel's high-water mark so far; 0 if unknown

    uint64_t program_bytes() const { return resident_bytes - recorder_bytes; }
};

// What the kernel says of a sample's pages beyond where they are. The figures overlap.
struct PageStates {
    uint64_t shared_bytes = 0;        // also mapped by another process; without the recorder's share
    uint64_t huge_bytes = 0;          // in transparent huge pages
    uint64_t lazily_freed_bytes = 0;  // given back with MADV_FREE, and not yet taken by the kernel
    uint64_t swapped_bytes = 0;       // and so not resident

    bool operator==(const PageStates&) const = default;
};

// One reading of RSS, less the recorder's share. It is much cheaper than a residency sample, as it says
// nothing about single pages.
struct ResidentLevel {
    Ticks time = 0;
    uint64_t bytes = 0;

    bool operator==(const ResidentLevel&) const = default;
};

}  // namespace memreel::inline model
