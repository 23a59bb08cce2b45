#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "query/tree/age_class.hpp"
#include "query/tree/block_selection.hpp"

namespace memreel::query {

enum class Measure : uint8_t {
    kLive,       // the blocks that are live at a moment
    kAllocated,  // all that were allocated up to it, whatever became of them
};

// How far blocks of different sizes are kept apart. Any but kNone needs a scan of the blocks.
enum class SizeDetail : uint8_t { kNone, kClass, kExact };

// What a snapshot says of a block.
struct BlockPlace {
    std::string reachability;
    std::vector<std::string> holders;  // from the root; none if it is lost
    std::string type;                  // empty if unknown
};

// Blocks that no axis of a tree tells apart.
struct BlockGroup {
    SiteId site{};
    uint64_t size = 0;  // of each block, or the largest of their class, or 0: see SizeDetail
    uint64_t bytes = 0;
    uint64_t count = 0;
    std::shared_ptr<const BlockPlace> place;  // only for the blocks of a snapshot
    uint8_t age = 0;                          // their class, if they were grouped by age
};

// What tells groups apart besides their site.
struct Grouping {
    SizeDetail sizes{};
    std::optional<AgeClasses> ages;
    Step since = 0;  // leaves out the blocks that were allocated before this row too

    bool is_by_site() const { return sizes == SizeDetail::kNone && !ages; }
    // The `size` of a block's group.
    uint64_t size_of(uint64_t block_size) const;
};

// Sums the selected blocks after `step` rows. No group is empty.
std::vector<BlockGroup> group_blocks(const store::Trace& trace, Step step, Measure measure,
                                     const BlockSelection& selection, const Grouping& grouping,
                                     const Progress& progress = {});
std::vector<BlockGroup> group_blocks(const store::Trace& trace, Step step, Measure measure,
                                     const BlockFilter& filter, SizeDetail sizes,
                                     const Progress& progress = {});

}  // namespace memreel::query
