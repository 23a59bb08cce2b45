#include "query/resident/remedies.hpp"

#include "base/format.hpp"

namespace memreel::query {
namespace {

std::string_view decay_setting_of(AllocatorClasses::Allocator allocator) {
    using enum AllocatorClasses::Allocator;
    switch (allocator) {
        case kJemalloc: return "MALLOC_CONF=dirty_decay_ms:0,muzzy_decay_ms:0";
        case kTcmalloc: return "TCMALLOC_RELEASE_RATE=10";
        case kMimalloc: return "MIMALLOC_PURGE_DELAY=0, or before mimalloc 2.1 MIMALLOC_DECOMMIT_DELAY=0";
        default: return "its manual calls that decay, purging or a release rate";
    }
}

}  // namespace

std::vector<std::string> remedies_for(const ResidentMemory& memory, AllocatorClasses::Allocator allocator,
                                      uint64_t page_size) {
    std::vector<std::string> remedies;
    const auto add_if_large = [&](uint64_t bytes, std::string remedy) {
        if (bytes >= (4 << 20) && bytes >= memory.sample.program_bytes() / 10)
            remedies.push_back(std::move(remedy));
    };
    const PageStates states = memory.states.value_or(PageStates{});
    add_if_large(
        states.huge_bytes,
        fmt::format("{} is in transparent huge pages, where one written byte makes {} MiB resident. If "
                    "that memory is used sparsely, call madvise(MADV_NOHUGEPAGE) on it, or turn them "
                    "off with prctl(PR_SET_THP_DISABLE).",
                    format_bytes(states.huge_bytes), huge_page_size(page_size) >> 20));
    add_if_large(
        states.lazily_freed_bytes,
        fmt::format("{} was freed lazily, with MADV_FREE. It counts as resident only until the kernel "
                    "needs it, and cannot cause an out-of-memory kill.",
                    format_bytes(states.lazily_freed_bytes)));
    add_if_large(states.swapped_bytes,
                 fmt::format("{} is swapped out, so the program needs that much more than is resident.",
                             format_bytes(states.swapped_bytes)));
    add_if_large(memory.bytes_of(PartKind::kKeptByThreadArenas),
                 "glibc gives threads arenas of their own, and each keeps what it once held. Run with "
                 "MALLOC_ARENA_MAX=2, or call malloc_trim(0) after a burst.");
    add_if_large(
        memory.bytes_of(PartKind::kKeptByMainArena),
        "glibc by itself gives back only the top of its main heap. Call malloc_trim(0) after freeing "
        "much; MALLOC_MMAP_THRESHOLD_=131072 keeps large blocks out of that heap.");
    add_if_large(memory.bytes_of(PartKind::kKeptByAllocator),
                 allocator == AllocatorClasses::Allocator::kMusl
                     ? "musl's malloc gives back a group of slots only when all of them are free, and has no "
                       "setting for that. Free blocks of one size together, or use another allocator."
                     : fmt::format("The allocator holds on to free pages. Shorten its delay: {}.",
                                   decay_setting_of(allocator)));
    add_if_large(
        memory.bytes_of(PartKind::kRounding),
        "The allocator rounds each request up to a size class, so trimming cannot help. `memreel waste` "
        "gives the sizes that would fit a class.");
    if (memory.bytes_of(PartKind::kPinnedSpace) > memory.bytes_of(PartKind::kLiveBlocks)) {
        add_if_large(memory.bytes_of(PartKind::kPinnedSpace),
                     "No trimming frees a page that a block is on. Allocate the blocks of the pinning sites "
                     "together, from a pool or before the short-lived ones, or free them too.");
    }
    return remedies;
}

}  // namespace memreel::query
