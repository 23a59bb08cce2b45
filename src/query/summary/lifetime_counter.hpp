#pragma once

#include <optional>
#include <span>
#include <vector>

#include "query/seek/row_times.hpp"
#include "query/summary/lifetimes.hpp"

namespace memreel::query {

// What all counters of one question share.
struct LifetimeRules {
    LifetimeRules(const store::Trace& trace, const HeapSelection& heaps, const LifetimeOptions& options);

    bool counts(const Block& block) const {
        return counted_sites[index_of(block.site)] != 0 &&
               (selection == nullptr || selection->contains(block));
    }
    size_t class_of(Ticks lifetime) const {
        const size_t least = least_class_by_width[std::bit_width(lifetime)];
        return least + (lifetime > longest_in_class[least] ? 1 : 0);
    }

    Ticks threshold;
    const BlockSelection* selection;
    std::vector<uint8_t> counted_sites;
    std::array<Ticks, kLifetimeClasses> longest_in_class{};
    // Classes are ten times apart, so lifetimes with equally many bits are in one of two.
    std::array<uint8_t, 65> least_class_by_width{};
    ChunkIndex chunks;
};

// A step in the history of a chain of reallocations.
struct ChainLink {
    enum class Kind : uint8_t { kReallocation, kCountedReallocation, kMove, kEnd };

    Step from = 0;  // the `placed` of the block that ends, and of the one that begins
    Step to = 0;
    SiteId from_site{};
    SiteId to_site{};
    Kind kind{};
};

// The figures of some rows, all but those of chains: a chain may have begun anywhere before.
struct PartialLifetimes {
    Lifetimes figures;          // its `by_site` has only the sites that occurred
    std::vector<SiteId> sites;  // of those entries
    std::vector<ChainLink> links;
};

// Counts any stretch of rows without having seen those before it. A row that ends a block names the row of
// its birth, and the times of that row's chunk nearly always settle the class. Only if a limit between
// classes falls inside that chunk is the row's own time looked up, and at any instant that holds for few
// chunks.
class LifetimeCounter {
public:
    LifetimeCounter(const store::Trace& trace, const LifetimeRules& rules);

    // Whether a row may belong with a kRelease before it. Rows may be cut into stretches only before others.
    static bool is_sequel(const Row& row) { return begins_block(row.kind) && row.kind != RowKind::kAllocate; }

    // `chunk` has the rows from `first_step` on that are at hand. It may be empty, which is slower.
    void read(std::span<const Row> rows, std::span<const Row> chunk = {}, Step first_step = 0);
    PartialLifetimes finish();

private:
    struct Released {
        Block block;
        Ticks time = 0;
        bool lives_on = false;
    };

    SiteLifetimes& figures_of(SiteId site);
    void count_allocation(const Block& block);
    void read_sequel(const Row& row);
    void settle_release();
    void count_end(const Block& block, Ticks time, bool lives_on);
    Ticks equivalent_lifetime(Step birth, Ticks death);
    const Row* row_at_hand(Step step) const {
        return step - first_step_ < chunk_.size() ? &chunk_[step - first_step_] : nullptr;
    }

    const store::Trace& trace_;
    const LifetimeRules& rules_;
    RowTimes times_;
    std::span<const Row> chunk_;
    Step first_step_ = 0;
    std::optional<Released> released_;
    std::vector<uint32_t> entries_;  // by site: one more than its position in the result, or 0
    PartialLifetimes result_;
};

}  // namespace memreel::query
