#include "store/latest/prologue.hpp"

#include <algorithm>
#include <numeric>

#include "store/sample_weights.hpp"

namespace memreel::store {
namespace {

// This many blocks can be ordered or counted in the time that it takes to write one.
constexpr size_t kLooksPerWrite = 4;

uint64_t less_by(uint64_t whole, uint64_t part) { return whole - std::min(whole, part); }

RunFigures::Amount less_by(RunFigures::Amount whole, RunFigures::Amount part) {
    return {less_by(whole.bytes, part.bytes), less_by(whole.count, part.count)};
}

}  // namespace

Prologue::Prologue(Generation& file, Cut cut, Survivors& survivors, const Catalog& run_catalog,
                   uint64_t sample_gap)
    : file_(file),
      cut_(std::move(cut)),
      survivors_(survivors),
      run_catalog_(run_catalog),
      sample_gap_(sample_gap),
      dropped_(cut_.figures.run()),
      kept_by_site_(run_catalog.sites.size()) {
    dropped_.first_time = cut_.time;
    kept_events_ = dropped_.first_step = cut_.standing_notes.size() + (cut_.old_blocks ? 2 : 1);
    file_.begin_prologue(cut_.step, cut_.time);
}

bool Prologue::write_some(size_t effort) {
    size_t looks = effort * kLooksPerWrite;
    if (phase_ == Phase::kOrdering && survivors_.order_some(looks)) phase_ = Phase::kCounting;
    for (; phase_ == Phase::kCounting && looks != 0; --looks) {
        if (const Survivor* survivor = survivors_.next()) {
            count(*survivor);
        } else {
            write_dropped();
            survivors_.rewind();
            phase_ = Phase::kWriting;
        }
    }
    for (size_t rows = looks / kLooksPerWrite; rows != 0; --rows) {
        const Survivor* survivor = survivors_.next();
        complete_old_blocks(survivor != nullptr ? survivor->birth : UINT64_MAX);
        if (survivor == nullptr) return finish(), true;
        file_.add_survivor(*survivor);
    }
    return false;
}

// The rows of the prologue count as events and as allocations, so only the others have been dropped.
void Prologue::count(const Survivor& survivor) {
    ++dropped_.first_step;
    if (std::exchange(last_birth_, survivor.birth) == survivor.birth || !survivor.was_allocated) return;
    ++kept_events_;
    Block block{.size = survivor.size, .birth = survivor.birth, .site = survivor.site};
    weigh(block, run_catalog_, sample_gap_);
    kept_by_site_[index_of(block.site)].bytes += block.bytes();
    kept_by_site_[index_of(block.site)].count += block.count();
    if (run_catalog_[run_catalog_[block.site].heap].counts_in_totals())
        dropped_.allocations = less_by(dropped_.allocations, block.count());
}

void Prologue::write_dropped() {
    dropped_.events = less_by(dropped_.events, kept_events_);
    dropped_.first_event = dropped_.events + kept_events_;
    file_.write_dropped(dropped_, dropped_sites());
}

void Prologue::complete_old_blocks(Step before) {
    if (cut_.old_blocks && cut_.old_blocks->step < before)
        file_.add_among_survivors(*std::exchange(cut_.old_blocks, std::nullopt));
}

void Prologue::finish() {
    // No chunk then spans the long time before the cut and the events after it.
    file_.writer().close_chunk();
    for (Note& note : cut_.standing_notes) {
        note.time = cut_.time;
        file_.add(std::move(note));
    }
    file_.add(Note{.kind = NoteKind::kFirstKept, .time = cut_.time});
    file_.end_prologue();
}

DroppedSites Prologue::dropped_sites() {
    using Amount = RunFigures::Amount;
    const RunFigures& figures = cut_.figures;
    DefinitionCopier& copier = file_.definitions();
    const auto allocated = [](const RunFigures::Share& share) {
        return Amount{share.total.allocated_bytes, share.total.allocations};
    };
    const auto heap_of = [&](SiteId site) { return index_of(run_catalog_[site].heap); };

    // What each heap has left once its largest sites are named.
    std::vector<Amount> rest_at_peak;
    std::vector<Amount> rest_allocated;
    for (const RunFigures::HeapShare& heap : figures.heaps()) {
        rest_at_peak.push_back(figures.at_peak(heap));
        rest_allocated.push_back(allocated(heap));
    }
    for (size_t site = 0; site < kept_by_site_.size(); ++site) {
        if (kept_by_site_[site].count == 0) continue;
        Amount& rest = rest_allocated[heap_of(static_cast<SiteId>(site))];
        rest = less_by(rest, kept_by_site_[site]);
    }

    DroppedSites sites;
    const auto name = [&](std::vector<DroppedSites::Amount>& list, std::vector<Amount>& rests, SiteId site,
                          Amount amount) {
        if (amount.count == 0) return;
        list.push_back({copier(site), amount.bytes, amount.count});
        rests[heap_of(site)] = less_by(rests[heap_of(site)], amount);
    };
    for (const SiteId site : figures.largest_at_peak(cut_.named_sites))
        name(sites.at_peak, rest_at_peak, site, figures.at_peak(figures.sites()[index_of(site)]));
    for (const SiteId site : figures.most_allocating(cut_.named_sites)) {
        name(sites.allocated, rest_allocated, site,
             less_by(allocated(figures.sites()[index_of(site)]), kept_by_site_[index_of(site)]));
    }

    // A program may have a heap for each request. The smaller ones then share one name.
    std::vector<size_t> heaps(figures.heaps().size());
    std::iota(heaps.begin(), heaps.end(), 0);
    std::ranges::stable_sort(heaps, std::greater(),
                             [&](size_t heap) { return figures.heaps()[heap].most.bytes; });
    CatalogBuilder& definitions = file_.writer().definitions();
    const auto add = [](std::vector<DroppedSites::Amount>& list, SiteId site, Amount amount) {
        if (amount.count == 0) return;
        if (list.empty() || list.back().site != site) list.push_back({site});
        list.back().bytes += amount.bytes;
        list.back().count += amount.count;
    };
    for (size_t rank = 0; rank < heaps.size(); ++rank) {
        const size_t heap = heaps[rank];
        const RunFigures::HeapShare& share = figures.heaps()[heap];
        if (share.total.allocations == 0 && share.most.bytes == 0) continue;
        const bool is_named = rank < cut_.named_sites || run_catalog_.heaps[heap].kind != HeapKind::kCustom;
        const SiteId site =
            definitions.site({is_named ? copier(static_cast<HeapId>(heap))
                                       : definitions.heap("[dropped heaps]", HeapKind::kCustom),
                              definitions.stack(StackId::kEmpty, copier(cut_.other_sites))});
        add(sites.at_peak, site, rest_at_peak[heap]);
        add(sites.allocated, site, rest_allocated[heap]);
        if (is_named) sites.heap_peaks.push_back({site, share.most.bytes, share.most.count, share.most_time});
    }
    return sites;
}

}  // namespace memreel::store
