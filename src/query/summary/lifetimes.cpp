#include "query/summary/lifetimes.hpp"

#include <absl/container/flat_hash_map.h>

#include "query/seek/birth_times.hpp"
#include "query/seek/moment.hpp"

namespace memreel::query {
namespace {

class LifetimeReplay {
public:
    LifetimeReplay(const store::Trace& trace, const HeapSelection& heaps, const LifetimeOptions& options)
        : threshold_(options.threshold),
          selection_(options.selection),
          counted_(trace.catalog().sites.size(), options.sites.empty()),
          class_limits_(lifetime_class_limits(trace)) {
        for (const SiteId site : options.sites) counted_.at(index_of(site)) = 1;
        for (size_t site = 0; site < counted_.size(); ++site) {
            if (!heaps.contains(trace.catalog().sites[site].heap)) counted_[site] = 0;
        }
        result_.by_site.resize(counted_.size());
    }

    void read(const store::ChunkRef& chunk, std::span<const Row> rows) {
        births_.enter(chunk);
        for (const Row& row : rows) {
            if (begins_block(row.kind)) begin(row);
            if (released_) settle(row);
            if (row.kind == RowKind::kFree) count_end(end(row));
            if (row.kind == RowKind::kRelease) released_ = end(row);
        }
    }

    Lifetimes finish() {
        if (released_) count_end(*released_);
        return std::move(result_);
    }

private:
    struct Ended {
        Block block;
        Ticks birth = 0;
        Ticks death = 0;
        uint64_t chain = 0;  // the reallocations that led to it
        bool lives_on = false;
    };

    bool counts(const Block& block) const {
        return counted_[index_of(block.site)] != 0 && (selection_ == nullptr || selection_->contains(block));
    }

    Ended end(const Row& row) {
        Ended ended{row.block, births_.take(row.block.placed), row.time};
        if (chains_.empty()) return ended;
        if (const auto link = chains_.extract(row.block.placed)) ended.chain = link.mapped();
        return ended;
    }

    bool continues_released(const Row& row) const {
        return released_ && begins_block(row.kind) && row.block.birth == released_->block.birth;
    }

    void begin(const Row& row) {
        const Block& block = row.block;
        const bool continues = continues_released(row);
        births_.add(block.placed, continues ? released_->birth : row.time);
        const bool reallocates = row.kind == RowKind::kReallocate && released_;
        const uint64_t chain = reallocates ? released_->chain + 1 : continues ? released_->chain : 0;
        if (chain != 0) chains_[block.placed] = chain;

        if (!counts(block)) return;
        result_.never_ended.add(block);
        if (continues) return;
        SiteLifetimes& site = result_.by_site[index_of(block.site)];
        site.allocated.add(block);
        result_.by_size[size_class_of(block.size)].add(block);
        // Sampling keeps only some of a chain's reallocations, and no weight can make up for that. So only
        // blocks that were certain to be kept count.
        if (!reallocates || block.weight != 1 || released_->block.weight != 1) return;
        const Block& old = released_->block;
        site += {.reallocations = 1,
                 .copied = old.address == block.address ? Tally{} : Tally{1, std::min(old.size, block.size)},
                 .chains = chain == 1 ? 1U : 0U,
                 .longest_chain = chain,
                 .largest_reallocation = block.size};
    }

    // Only the rows after a release tell whether the block is gone, or was moved or split.
    void settle(const Row& row) {
        if (continues_released(row)) {
            released_->lives_on = true;
        } else {
            count_end(*released_);
            released_.reset();
        }
    }

    void count_end(const Ended& ended) {
        const Block& block = ended.block;
        if (!counts(block)) return;
        result_.never_ended += {0 - block.count(), 0 - block.bytes()};
        if (ended.lives_on) return;
        const Ticks lifetime = ended.death - ended.birth;
        size_t index = 0;
        for (const Ticks limit : class_limits_) index += lifetime >= limit ? 1 : 0;
        result_.by_lifetime[index].add(block);
        if (lifetime <= threshold_) result_.by_site[index_of(block.site)].short_lived.add(block);
    }

    Ticks threshold_;
    const BlockSelection* selection_;
    std::vector<uint8_t> counted_;
    std::array<Ticks, kLifetimeClasses - 1> class_limits_;
    BirthTimes births_;
    absl::flat_hash_map<Step, uint64_t> chains_;  // by `placed`, of the blocks that a reallocation made
    std::optional<Ended> released_;
    Lifetimes result_;
};

}  // namespace

SiteLifetimes& SiteLifetimes::operator+=(const SiteLifetimes& other) {
    allocated += other.allocated;
    short_lived += other.short_lived;
    reallocations += other.reallocations;
    copied += other.copied;
    chains += other.chains;
    longest_chain = std::max(longest_chain, other.longest_chain);
    largest_reallocation = std::max(largest_reallocation, other.largest_reallocation);
    return *this;
}

Lifetimes measure_lifetimes(const store::Trace& trace, const HeapSelection& heaps,
                            const LifetimeOptions& options, const Progress& progress) {
    LifetimeReplay replay(trace, heaps, options);
    const Step end = end_of(trace).step;
    for (const store::ChunkRef& chunk : trace.chunks()) {
        if (chunk.first_step >= end) break;
        const auto rows = trace.rows(chunk);
        replay.read(chunk, std::span(*rows).first(std::min(chunk.rows, end - chunk.first_step)));
        report_progress(progress, std::min(chunk.end_step(), end), end);
    }
    return replay.finish();
}

}  // namespace memreel::query
