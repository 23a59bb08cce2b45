#include "store/latest/generation.hpp"

#include <algorithm>
#include <numeric>

#include "store/sample_weights.hpp"
#include "store/sections/snapshot.hpp"

namespace memreel::store {
namespace {

constexpr uint64_t kGenerousRowBytes = 8;
constexpr uint64_t kGenerousNoteBytes = 24;

uint64_t less_by(uint64_t whole, uint64_t part) { return whole - std::min(whole, part); }

RunFigures::Amount less_by(RunFigures::Amount whole, RunFigures::Amount part) {
    return {less_by(whole.bytes, part.bytes), less_by(whole.count, part.count)};
}

}  // namespace

Generation::Generation(std::unique_ptr<Sink> sink, const Process& process, const StoreTuning& tuning,
                       const RunDefinitions& definitions)
    : run_catalog_(definitions.builder.catalog()),
      sample_gap_(process.sample_gap),
      writer_(std::move(sink), process, tuning),
      copier_(definitions, writer_) {}

void Generation::write_prologue(const Cut& cut) {
    std::vector<RunFigures::Amount> kept_by_site(run_catalog_.sites.size());
    const Dropped dropped = figures_before(cut, kept_by_site);
    writer_.write_dropped(dropped, sites_before(cut, kept_by_site));

    births_.reserve(dropped.first_step);
    std::optional<Note> old_blocks = cut.old_blocks;
    const auto complete_old_blocks = [&](Step before) {
        if (!old_blocks || old_blocks->step >= before) return;
        births_.push_back(old_blocks->step);
        add(*std::exchange(old_blocks, std::nullopt));
    };
    cut.survivors.for_each([&](const Survivor& block) {
        complete_old_blocks(block.birth);
        add_survivor(block);
    });
    complete_old_blocks(UINT64_MAX);
    // No chunk then spans the long time before the cut and the events after it.
    writer_.close_chunk();
    for (Note note : cut.standing_notes) {
        note.time = cut.time;
        add(std::move(note));
    }
    add(Note{.kind = NoteKind::kFirstKept, .time = cut.time});

    cut_step_ = cut.step;
    first_step_ = writer_.next_step();
    first_time_ = cut.time;
    measure();
    prologue_bytes_ = bytes_;
}

void Generation::add_survivor(const Survivor& block) {
    // The further pieces of a mapping are what remains of the first, and have its birth.
    uint64_t age = 0;
    if (!births_.empty() && births_.back() == block.birth)
        age = static_cast<uint64_t>(births_.end() - std::ranges::lower_bound(births_, block.birth));
    if (block.placed != block.birth) moved_[block.placed] = births_.size();
    births_.push_back(block.birth);
    const SiteId site = copier_(block.site);
    make_room();
    writer_.stamp(block.time, block.thread);
    writer_.begin(block.was_allocated && age == 0 ? RowKind::kAllocate : RowKind::kRemain,
                  writer_.definitions().catalog()[site].heap, block.address, block.size, site, age);
}

// The rows of the prologue count as events and as allocations, so only the others have been dropped.
Dropped Generation::figures_before(const Cut& cut, std::vector<RunFigures::Amount>& kept_by_site) const {
    Dropped dropped = cut.figures.run();
    dropped.first_time = cut.time;
    dropped.first_step = cut.standing_notes.size() + (cut.old_blocks ? 2 : 1);
    uint64_t kept_events = dropped.first_step;
    std::optional<Step> last_birth;
    cut.survivors.for_each([&](const Survivor& survivor) {
        ++dropped.first_step;
        if (std::exchange(last_birth, survivor.birth) == survivor.birth || !survivor.was_allocated) return;
        ++kept_events;
        Block block{.size = survivor.size, .birth = survivor.birth, .site = survivor.site};
        weigh(block, run_catalog_, sample_gap_);
        kept_by_site[index_of(block.site)].bytes += block.bytes();
        kept_by_site[index_of(block.site)].count += block.count();
        if (run_catalog_[run_catalog_[block.site].heap].counts_in_totals())
            dropped.allocations = less_by(dropped.allocations, block.count());
    });
    dropped.events = less_by(dropped.events, kept_events);
    dropped.first_event = dropped.events + kept_events;
    return dropped;
}

DroppedSites Generation::sites_before(const Cut& cut, const std::vector<RunFigures::Amount>& kept_by_site) {
    using Amount = RunFigures::Amount;
    const RunFigures& figures = cut.figures;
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
    for (size_t site = 0; site < kept_by_site.size(); ++site) {
        if (kept_by_site[site].count == 0) continue;
        Amount& rest = rest_allocated[heap_of(static_cast<SiteId>(site))];
        rest = less_by(rest, kept_by_site[site]);
    }

    DroppedSites sites;
    const auto name = [&](std::vector<DroppedSites::Amount>& list, std::vector<Amount>& rests, SiteId site,
                          Amount amount) {
        if (amount.count == 0) return;
        list.push_back({copier_(site), amount.bytes, amount.count});
        rests[heap_of(site)] = less_by(rests[heap_of(site)], amount);
    };
    for (const SiteId site : figures.largest_at_peak(cut.named_sites))
        name(sites.at_peak, rest_at_peak, site, figures.at_peak(figures.sites()[index_of(site)]));
    for (const SiteId site : figures.most_allocating(cut.named_sites)) {
        name(sites.allocated, rest_allocated, site,
             less_by(allocated(figures.sites()[index_of(site)]), kept_by_site[index_of(site)]));
    }

    // A program may have a heap for each request. The smaller ones then share one name.
    std::vector<size_t> heaps(figures.heaps().size());
    std::iota(heaps.begin(), heaps.end(), 0);
    std::ranges::stable_sort(heaps, std::greater(),
                             [&](size_t heap) { return figures.heaps()[heap].most.bytes; });
    CatalogBuilder& definitions = writer_.definitions();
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
        const bool is_named = rank < cut.named_sites || run_catalog_.heaps[heap].kind != HeapKind::kCustom;
        const SiteId site =
            definitions.site({is_named ? copier_(static_cast<HeapId>(heap))
                                       : definitions.heap("[dropped heaps]", HeapKind::kCustom),
                              definitions.stack(StackId::kEmpty, copier_(cut.other_sites))});
        add(sites.at_peak, site, rest_at_peak[heap]);
        add(sites.allocated, site, rest_allocated[heap]);
        if (is_named) sites.heap_peaks.push_back({site, share.most.bytes, share.most.count, share.most_time});
    }
    return sites;
}

void Generation::make_room() {
    if (writer_.needs_room() && !writer_.grow_buffers()) writer_.close_chunk();
}

Step Generation::step_in_file(Step step) const {
    if (step >= cut_step_) return step - cut_step_ + first_step_;
    return static_cast<Step>(std::ranges::lower_bound(births_, step) - births_.begin());
}

Block Generation::in_file(Block block) {
    const Step birth = step_in_file(block.birth);
    if (block.placed == block.birth) {
        block.placed = birth;
    } else {
        block.placed = block.placed >= cut_step_ ? step_in_file(block.placed) : moved_.at(block.placed);
    }
    block.birth = birth;
    block.site = copier_(block.site);
    return block;
}

void Generation::add(const Row& row) {
    // The two rows of a reallocation or a move share a chunk.
    if (row.kind != RowKind::kReallocate && row.kind != RowKind::kMove) make_room();
    const Block block = in_file(row.block);
    const HeapId heap = writer_.definitions().catalog()[block.site].heap;
    writer_.stamp(row.time, row.thread);
    if (begins_block(row.kind)) {
        writer_.begin(row.kind, heap, block.address, block.size, block.site, block.placed - block.birth);
    } else {
        writer_.end(row.kind, heap, block, copier_(row.stack));
    }
    unmeasured_bytes_ += kGenerousRowBytes;
}

void Generation::add(Note note) {
    make_room();
    note.heap = copier_(note.heap);
    note.stack = copier_(note.stack);
    unmeasured_bytes_ += kGenerousNoteBytes + note.text.size();
    writer_.stamp(note.time, note.thread);
    writer_.note(std::move(note));
}

void Generation::close_chunk() {
    copier_.write_symbols();
    writer_.close_chunk();
}

void Generation::write_census(const BlockLister& for_each_block) {
    writer_.write_census([&](CensusWriter& census) {
        for_each_block([&](const Block& live) {
            Block block = in_file(live);
            block.site = writer_.definitions().stored(block.site);
            census.add(block);
        });
    });
    measure();
}

bool Generation::write_snapshot(SnapshotSummary summary, std::vector<std::string> parts) {
    if (!holds(summary)) return false;
    summary.step = step_in_file(summary.step);
    if (!parts.empty())
        renumber_snapshot_sites(parts,
                                [&](SiteId site) { return writer_.definitions().stored(copier_(site)); });
    writer_.write_snapshot(summary, std::move(parts));
    measure();
    return true;
}

void Generation::measure() {
    close_chunk();
    bytes_ = writer_.size();
    copier_.take_bytes();
    unmeasured_bytes_ = 0;
}

}  // namespace memreel::store
