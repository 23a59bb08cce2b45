#include "ingest/ingest.hpp"

#include "ingest/table/live_table.hpp"

namespace memreel::ingest {

bool LiveHeap::is_live(uint64_t address) const {
    ingest_.settle();
    return ingest_.table_->contains(instance_, address);
}

void LiveHeap::stop_inheriting() {
    ingest_.settle();
    inherits_ = false;
}

void LiveHeap::for_each_block(const std::function<void(const Block&)>& visit) const {
    ingest_.settle();
    ingest_.table_->for_each(instance_, visit);
}

void Ingest::prepare_event() {
    settle();
    if (writer_.needs_room() && !writer_.extend_chunk()) flush();
    if (writer_.next_step() >= next_slice_) keep_house();
}

LiveHeap& Ingest::open_heap(std::string_view name, HeapKind kind) {
    const uint64_t instance = ++heap_instances_;
    return heaps_.try_emplace(instance, *this, definitions().heap(name, kind), instance).first->second;
}

LiveHeap& Ingest::create_heap(std::string_view name, HeapKind kind, StackId stack) {
    LiveHeap& heap = open_heap(name, kind);
    note({.kind = NoteKind::kHeapCreate, .heap = heap.id_, .stack = stack, .value = heap.instance_});
    return heap;
}

void Ingest::destroy_heap(LiveHeap& heap, StackId stack) {
    end_all_blocks(heap, NoteKind::kHeapDestroy, stack);
    heaps_.erase(heaps_.find(heap.instance_));
}

void Ingest::reset_heap(LiveHeap& heap, StackId stack) { end_all_blocks(heap, NoteKind::kHeapReset, stack); }

void Ingest::end_all_blocks(LiveHeap& heap, NoteKind kind, StackId stack) {
    prepare_event();
    Note ended{.kind = kind, .heap = heap.id_, .stack = stack, .value = heap.instance_};
    table_->for_each(heap.instance_, [&](const Block& block) {
        writer_.end(RowKind::kRelease, heap.id_, block, kept(stack));
        prepare_row();
        ++ended.count;
        ended.size += block.size;
    });
    table_->clear(heap.instance_);
    if (std::exchange(heap.inherits_, false) && tracks_inherited_)
        ended_inherited_.emplace(heap.id_, kEveryAddress);
    writer_.note(std::move(ended));
}

void Ingest::add_core(LiveHeap& heap, uint64_t address, uint64_t size, StackId stack) {
    heap.core_.assign(Range::sized(address, size), {});
    note({NoteKind::kCoreAdd, heap.id_, stack, address, size, heap.instance_});
}

void Ingest::remove_core(LiveHeap& heap, uint64_t address, uint64_t size, StackId stack) {
    if (heap.core_.erase(Range::sized(address, size)) || heap.inherits_ || size == 0) {
        note({NoteKind::kCoreRemove, heap.id_, stack, address, size, heap.instance_});
    } else {
        anomaly(AnomalyKind::kRemoveUnknownCore, heap.id_, stack, address, size);
    }
}

void Ingest::reallocate(LiveHeap& heap, uint64_t old_address, uint64_t address, uint64_t size, SiteId site) {
    change(heap, RowKind::kRelease, old_address, 0, free_stacks_ ? static_cast<uint32_t>(stack_of(site)) : 0);
    batch_[batch_size_++] = {
        address, size, time_, thread_, static_cast<uint32_t>(site), heap.instance_, RowKind::kReallocate};
}

void Ingest::move(LiveHeap& heap, uint64_t old_address, uint64_t address) {
    prepare_event();
    if (address != old_address && heap.is_live(address)) {
        return anomaly(AnomalyKind::kAllocateLive, heap.id_, {}, address);
    }
    Block block;
    if (!table_->remove(heap.instance_, old_address, block))
        return anomaly(AnomalyKind::kMoveUnknown, heap.id_, {}, old_address);
    writer_.end(RowKind::kRelease, heap.id_, block);
    block.address = address;
    block.placed = writer_.begin(RowKind::kMove, heap.id_, address, block.size, block.site,
                                 writer_.next_step() - block.birth);
    table_->insert(heap.instance_, block);
    table_->tidy(1);
}

void Ingest::collect(LiveHeap& heap, std::span<const uint64_t> dead, uint64_t generation, StackId stack) {
    prepare_event();
    Note collection{.kind = NoteKind::kCollection, .heap = heap.id_, .stack = stack, .value = generation};
    for (const uint64_t address : dead) {
        Block block;
        if (!table_->remove(heap.instance_, address, block)) continue;
        writer_.end(RowKind::kRelease, heap.id_, block, kept(stack));
        prepare_row();
        ++collection.count;
        collection.size += block.size;
    }
    writer_.note(std::move(collection));
}

void Ingest::adopt(LiveHeap& heap, uint64_t address, uint64_t size, SiteId site) {
    prepare_row();
    const Step step = writer_.next_step();
    if (table_->insert(heap.instance_, {address, size, step, step, site}))
        writer_.begin(RowKind::kRemain, heap.id_, address, size, site);
}

void Ingest::release(LiveHeap& heap, uint64_t address) {
    prepare_row();
    if (Block block; table_->remove(heap.instance_, address, block))
        writer_.end(RowKind::kRelease, heap.id_, block);
}

void Ingest::note(Note note) {
    prepare_event();
    writer_.note(std::move(note));
}

void Ingest::anomaly(AnomalyKind kind, HeapId heap, StackId stack, uint64_t address, uint64_t size) {
    note({NoteKind::kAnomaly, heap, stack, address, size, index_of(kind)});
}

std::vector<Range> Ingest::cores() const {
    std::vector<Range> ranges;
    for (const auto& [instance, heap] : heaps_) {
        if (heap.holds_offsets_) continue;
        for (const auto& core : heap.core_.entries()) ranges.push_back(core.range);
    }
    return ranges;
}

void Ingest::for_each_block(const std::function<void(const Block&)>& visit) {
    for (const auto& [instance, heap] : heaps_) {
        if (!heap.holds_offsets_) heap.for_each_block(visit);
    }
    for (const auto& mapping : mappings_.entries()) visit(mapping.value);
}

}  // namespace memreel::ingest
