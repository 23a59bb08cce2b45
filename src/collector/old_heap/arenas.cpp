#include "collector/old_heap/arenas.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>

#include "collector/residency/resident_areas.hpp"

namespace memreel::collector {
namespace {

// The offset of `top` in glibc 2.27 to 2.42, in earlier releases, and in later ones.
constexpr std::array<uint64_t, 3> kTopOffsets = {96, 88, 8};
constexpr uint64_t kFastBinBytes = 10 * sizeof(uint64_t);
// These count from `top`.
constexpr uint64_t kLastBinOffset = 16 + 252 * sizeof(uint64_t);
constexpr uint64_t kNextOffset = kLastBinOffset + 32;
constexpr uint64_t kArenaEndOffset = kNextOffset + 40;

constexpr uint64_t kNoncontiguousFlag = 2;
// An arena has more bytes than this, and fewer threads.
constexpr uint64_t kMinArenaBytes = 64 << 10;
// A heap is aligned to its largest size. With huge pages, that is four of them.
constexpr std::array<uint64_t, 3> kHeapAlignments = {uint64_t{8} << 20, kArenaWindow, uint64_t{4} << 30};

bool is_empty_bin(WordReader& memory, uint64_t bin) {
    return memory.at(bin) == bin - 16 && memory.at(bin + 8) == bin - 16;
}

// The addresses of all arenas, or none unless `main` is the first of a ring.
std::vector<uint64_t> ring_of_arenas(WordReader& memory, uint64_t main, uint64_t top_offset) {
    std::vector<uint64_t> ring;
    absl::flat_hash_set<uint64_t> seen;
    uint64_t arena = main;
    while (is_empty_bin(memory, arena + top_offset + kLastBinOffset) && seen.insert(arena).second) {
        ring.push_back(arena);
        arena = memory.at(arena + top_offset + kNextOffset);
        if (arena == main) return ring;
    }
    return {};
}

// A heap begins with its arena, the heap before it and its size. The first heap then has the arena itself.
std::vector<Range> heaps_of_arena(WordReader& memory, const GlibcArena& arena, uint64_t top_offset) {
    // A heap may happen to begin at a larger boundary, or its top lie below a smaller one. So this finds the
    // last heap, but tells nothing of the others.
    const auto* alignment = std::ranges::find_if(kHeapAlignments, [&](uint64_t bytes) {
        const uint64_t heap = arena.top & -bytes;
        return memory.at(heap) == arena.address && heap + memory.at(heap + 16) > arena.top;
    });
    if (alignment == kHeapAlignments.end()) return {};
    const uint64_t header_bytes = arena.address % kMinPageSize;
    std::vector<Range> heaps;
    absl::flat_hash_set<uint64_t> seen;
    for (uint64_t heap = arena.top & -*alignment;
         heap % kHeapAlignments.front() == 0 && memory.at(heap) == arena.address && seen.insert(heap).second;
         heap = memory.at(heap + 8)) {
        const uint64_t used =
            header_bytes + (heap + header_bytes == arena.address ? top_offset + kArenaEndOffset : 0);
        heaps.push_back(
            {(heap + used + 15) & -16, heap + std::min(memory.at(heap + 16), kHeapAlignments.back())});
    }
    return heaps;
}

GlibcArena read_arena(WordReader& memory, uint64_t address, uint64_t top_offset, bool is_main) {
    const uint64_t top = address + top_offset;
    const uint64_t lock_and_flags = memory.at(address);
    const uint64_t threads_or_bytes = memory.at(top + kNextOffset + 16);
    GlibcArena arena{.address = address,
                     .top = memory.at(top),
                     // Distributions have added the count of threads to releases that lacked it.
                     .system_bytes = threads_or_bytes >= kMinArenaBytes ? threads_or_bytes
                                                                        : memory.at(top + kNextOffset + 24),
                     .is_locked = static_cast<uint32_t>(lock_and_flags) != 0,
                     .is_contiguous = (lock_and_flags >> 32 & kNoncontiguousFlag) == 0};
    if (top_offset > kFastBinBytes)
        memory.for_each_word({top - kFastBinBytes, top},
                             [&](uint64_t, uint64_t chunk) { arena.fast_bins.push_back(chunk); });
    if (!is_main) arena.heaps = heaps_of_arena(memory, arena, top_offset);
    return arena;
}

}  // namespace

std::vector<GlibcArena> find_arenas(WordReader& memory, std::span<const Range> libc_data) {
    std::vector<GlibcArena> arenas;
    for (const Range& data : libc_data) {
        memory.for_each_word(data, [&](uint64_t bin, uint64_t word) {
            if (word != bin - 16) return;
            for (const uint64_t top_offset : kTopOffsets) {
                if (!arenas.empty()) return;
                for (const uint64_t arena :
                     ring_of_arenas(memory, bin - kLastBinOffset - top_offset, top_offset))
                    arenas.push_back(read_arena(memory, arena, top_offset, arenas.empty()));
            }
        });
    }
    return arenas;
}

}  // namespace memreel::collector
