#pragma once

#include <optional>
#include <span>
#include <vector>

#include "query/lifetimes/lifetimes.hpp"
#include "query/lifetimes/row_times.hpp"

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
// its birth. Most births are recent, and their times are at hand. For the others, the first and last time of
// the birth's chunk nearly always settle the class. Only if a limit between classes falls inside that chunk
// is the row's own time looked up, and at any instant that holds for few chunks.
class LifetimeCounter {
public:
    LifetimeCounter(const store::Trace& trace, const LifetimeRules& rules);

    // Whether a row may belong with a kRelease before it. Rows may be cut into stretches only before others.
    static bool is_sequel(const Row& row) { return begins_block(row.kind) && row.kind != RowKind::kAllocate; }

    // Keeps the times of the next chunk at hand, before its rows are read. Without that, reading is slower.
    void enter(const store::ChunkRef& chunk, std::span<const Row> rows);
    void read(std::span<const Row> rows);
    PartialLifetimes finish();

private:
    struct Released {
        Block block;
        Ticks time = 0;
        bool lives_on = false;
    };

    struct SiteEntry {
        uint32_t position = 0;  // in the result, plus one
        bool has_links = false;
    };

    SiteLifetimes& figures_of(SiteId site);
    void read_batch(std::span<const Row> rows);
    void read_rare(const Row& row);
    void read_sequel(const Row& row);
    void settle_release();
    void add_link(const ChainLink& link);
    void count_allocation(const Block& block);
    void count_end(const Block& block, Ticks time, bool lives_on);
    Ticks equivalent_lifetime(Step birth, Ticks death);

    const store::Trace& trace_;
    const LifetimeRules& rules_;
    RowTimes times_;
    std::vector<Ticks> recent_times_;  // a ring, by step
    Step recent_since_ = UINT64_MAX;
    Step entered_since_ = UINT64_MAX;
    std::optional<Released> released_;
    std::vector<SiteEntry> entries_;
    PartialLifetimes result_;
};

}  // namespace memreel::query
