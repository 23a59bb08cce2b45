#include "store/latest/run_figures.hpp"

namespace memreel::store {
namespace {

template <class Weight>
std::vector<SiteId> heaviest_sites(const std::vector<RunFigures::Share>& shares, size_t count,
                                   Weight weight) {
    std::vector<SiteId> sites;
    for (size_t site = 0; site < shares.size(); ++site) {
        if (weight(shares[site]) != 0) sites.push_back(static_cast<SiteId>(site));
    }
    const auto last = sites.begin() + static_cast<ptrdiff_t>(std::min(count, sites.size()));
    std::ranges::partial_sort(sites, last, std::greater(),
                              [&](SiteId site) { return weight(shares[index_of(site)]); });
    sites.erase(last, sites.end());
    return sites;
}

}  // namespace

void RunFigures::change(Share& share, const Row& row) const {
    share.saved = at_peak(share);
    share.peak = peaks_;
    share.total.apply(row.kind, row.block);
}

void RunFigures::apply(const Row& row) {
    if (row.kind != RowKind::kNote) {
        last_heap_ = catalog_[row.block.site].heap;
        if (index_of(row.block.site) >= sites_.size()) sites_.resize(catalog_.sites.size());
        if (index_of(last_heap_) >= heaps_.size()) heaps_.resize(catalog_.heaps.size());
        change(sites_[index_of(row.block.site)], row);
        change(heaps_[index_of(last_heap_)], row);
        if (catalog_[last_heap_].counts_in_totals()) {
            live_bytes_ += ends_block(row.kind) ? 0 - row.block.bytes() : row.block.bytes();
            if (is_allocation(row.kind)) run_.allocations += row.block.count();
        }
    }
    if (!completes_event(row.kind)) return;
    ++run_.events;
    if (heaps_.empty()) return;
    if (HeapShare& heap = heaps_[index_of(last_heap_)]; heap.total.live_bytes > heap.most.bytes) {
        heap.most = {heap.total.live_bytes, heap.total.live_blocks};
        heap.most_time = row.time;
    }
    if (live_bytes_ > run_.peak_bytes) {
        run_.peak_bytes = live_bytes_;
        run_.peak_time = row.time;
        ++peaks_;
    }
}

void RunFigures::apply(const Note& note) {
    if (note.kind == NoteKind::kAnomaly) ++run_.anomalies;
    if (note.kind == NoteKind::kFailedAllocation) ++run_.failed_allocations;
}

std::vector<SiteId> RunFigures::largest_at_peak(size_t count) const {
    return heaviest_sites(sites_, count, [&](const Share& share) { return at_peak(share).bytes; });
}

std::vector<SiteId> RunFigures::most_allocating(size_t count) const {
    return heaviest_sites(sites_, count, [](const Share& share) { return share.total.allocations; });
}

void RunFigures::keep_only(const DefinitionSet& used) {
    for (size_t site = 0; site < sites_.size(); ++site) {
        if (!used.sites[site]) sites_[site] = {};
    }
}

}  // namespace memreel::store
