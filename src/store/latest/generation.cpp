#include "store/latest/generation.hpp"

#include <algorithm>

#include "store/sections/snapshot.hpp"

namespace memreel::store {
namespace {

constexpr uint64_t kGenerousRowBytes = 8;
constexpr uint64_t kGenerousNoteBytes = 24;

}  // namespace

Generation::Generation(std::unique_ptr<Sink> sink, const Process& process, const StoreTuning& tuning,
                       const RunDefinitions& definitions)
    : writer_(std::move(sink), process, tuning), copier_(definitions, writer_) {}

void Generation::write_dropped(const Dropped& dropped, const DroppedSites& sites) {
    writer_.write_dropped(dropped, sites);
    births_ = RankedSteps(dropped.first_step, cut_step_);
}

void Generation::add_among_survivors(Note note) {
    births_.push_back(note.step);
    add(std::move(note));
}

void Generation::end_prologue() {
    first_step_ = writer_.next_step();
    measure();
    prologue_bytes_ = bytes_;
}

void Generation::add_survivor(const Survivor& block) {
    // The further pieces of a mapping are what remains of the first, and have its birth.
    const uint64_t age =
        births_.ends_with(block.birth) ? births_.size() - births_.count_below(block.birth) : 0;
    if (block.placed != block.birth) moved_[block.placed] = births_.size();
    births_.push_back(block.birth);
    const SiteId site = copier_(block.site);
    make_room();
    writer_.stamp(block.time, block.thread);
    writer_.begin(block.was_allocated && age == 0 ? RowKind::kAllocate : RowKind::kRemain,
                  writer_.definitions().catalog()[site].heap, block.address, block.size, site, age);
}

void Generation::make_room() {
    if (writer_.needs_room() && !writer_.extend_chunk()) writer_.close_chunk();
}

Step Generation::step_in_file(Step step) const {
    if (step >= cut_step_) return step - cut_step_ + first_step_;
    return births_.count_below(step);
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

bool Generation::add_to_census(std::span<const Block> blocks) {
    for (const Block& block : blocks) births_.prefetch(block.birth);
    std::vector<Block> own(blocks.size());
    std::ranges::transform(blocks, own.begin(), [&](const Block& block) { return in_file(block); });
    unmeasured_bytes_ += kGenerousRowBytes * blocks.size();
    return writer_.add_to_census(own);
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
    bytes_ = writer_.queue().size();
    copier_.take_bytes();
    unmeasured_bytes_ = 0;
}

}  // namespace memreel::store
