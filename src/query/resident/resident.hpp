#pragma once

// Where the resident memory is. Each resident byte is counted once.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "query/seek/progress.hpp"
#include "store/trace.hpp"

namespace memreel::query {

enum class PartKind : uint8_t {
    kLiveBlocks,
    kInheritedBlocks,
    kPinnedSpace,
    kKeptByMainArena,
    kKeptByThreadArenas,
    kKeptByAllocator,
    kMappings,
    kFiles,
    kStaticData,
    kStacks,
    kRecorder,
    kRounding,
    kSampledHeap,  // stands for the parts of a heap where can_divide_heap() is false
};
inline constexpr size_t kPartKinds = index_of(PartKind::kSampledHeap) + 1;
std::string_view name_of(PartKind kind);

// Whether a heap's live pages can be told from its free ones. That takes every block, which a trace lacks if
// it is sampled, or began with an attach that listed none.
bool can_divide_heap(const store::Trace& trace);

// Each list is largest first.
struct ResidentMemory {
    // A file by its name, or blocks and mappings by their stack.
    struct Detail {
        std::string name;
        std::optional<StackId> stack;
        uint64_t bytes = 0;
    };
    struct Part {
        PartKind kind{};
        uint64_t bytes = 0;
        uint64_t count = 0;  // of stacks or arenas
        std::vector<Detail> details;
    };
    struct Site {
        StackId stack{};
        uint64_t live_bytes = 0;
        uint64_t live_blocks = 0;
        uint64_t pinned_bytes = 0;     // its share of the free space on the pages that it has blocks on
        uint64_t untouched_bytes = 0;  // of its blocks, on pages that are not resident
    };

    ResidencySummary sample;
    Ticks asked = 0;  // the time that the sample stands for
    std::vector<Part> parts;
    uint64_t unexplained_bytes = 0;
    uint64_t untouched_bytes = 0;
    std::vector<Site> pinning;
    std::vector<Site> untouched;
    std::vector<std::string> remedies;
    std::vector<std::string> caveats;
    std::optional<PageStates> states;

    uint64_t bytes_of(PartKind kind) const;
    // What only this process has, without the recorder's share.
    std::optional<uint64_t> private_bytes() const;
};

ResidentMemory explain_resident(const store::Trace& trace, const store::ResidencyRef& sample,
                                const Progress& progress = {});

struct ResidentQuestion {
    std::string at = "peak";  // any time, or `rss-peak`
    std::string heap;         // whose peak `peak` means
};

// Explains the sample that is nearest to the time: see choose_sample().
ResidentMemory resident_memory_of(const store::Trace& trace, const ResidentQuestion& question,
                                  const Progress& progress = {});

// The stack of each Detail or Site.
template <class Row>
std::vector<StackId> stacks_of(std::span<const Row> rows) {
    std::vector<StackId> stacks;
    stacks.reserve(rows.size());
    for (const Row& row : rows) stacks.push_back(std::optional(row.stack).value_or(StackId::kEmpty));
    return stacks;
}

}  // namespace memreel::query
