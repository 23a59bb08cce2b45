#pragma once

#include <algorithm>
#include <vector>

#include "model/catalog_builder.hpp"
#include "model/dropped.hpp"
#include "model/note.hpp"
#include "model/row.hpp"

namespace memreel::store {

// Follows the rows of a run, and keeps the figures that must outlast them: its peak, its allocations, and who
// made each.
//
// A growing heap has a new peak after almost every row, so the sites' figures cannot be copied at each. Peaks
// are numbered instead, and a site saves its own figures when it first changes after one.
class RunFigures {
public:
    struct Amount {
        uint64_t bytes = 0;
        uint64_t count = 0;
    };
    // What a site or a heap adds to the figures.
    struct Share {
        SiteTotal total;
        Amount saved;  // what it had at the peak numbered `peak`
        uint64_t peak = 0;
    };
    struct HeapShare : Share {
        Amount most;  // at the heap's own peak
        Ticks most_time = 0;
    };

    explicit RunFigures(const Catalog& catalog) : catalog_(catalog) {}

    void apply(const Row& row);
    void apply(const Note& note);
    void saw_resident(uint64_t bytes) {
        run_.peak_resident_bytes = std::max(run_.peak_resident_bytes, bytes);
    }

    // The figures of all rows so far, as if none of them were kept.
    const Dropped& run() const { return run_; }
    // By SiteId and by HeapId. Those that have had no block may be missing at the end.
    const std::vector<Share>& sites() const { return sites_; }
    const std::vector<HeapShare>& heaps() const { return heaps_; }
    Amount at_peak(const Share& share) const {
        return share.peak == peaks_ ? share.saved : Amount{share.total.live_bytes, share.total.live_blocks};
    }

    // At most `count` sites each, the largest first.
    std::vector<SiteId> largest_at_peak(size_t count) const;
    std::vector<SiteId> most_allocating(size_t count) const;
    // The other sites have been retired. Their heaps still count them.
    void keep_only(const DefinitionSet& used);

private:
    void change(Share& share, const Row& row) const;

    const Catalog& catalog_;
    Dropped run_;
    uint64_t live_bytes_ = 0;
    uint64_t peaks_ = 0;
    std::vector<Share> sites_;
    std::vector<HeapShare> heaps_;
    HeapId last_heap_{};  // of the last row with a block
};

}  // namespace memreel::store
