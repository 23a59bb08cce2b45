#include "ingest/ingest.hpp"

namespace memreel::ingest {

LiveHeap& Ingest::open_heap(std::string_view name, HeapKind kind) {
    const uint64_t instance = ++heap_instances_;
    return heaps_.try_emplace(instance, definitions().heap(name, kind), instance).first->second;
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
    heap.blocks_.for_each([&](const Block& block) {
        writer_.end(RowKind::kRelease, heap.id_, block, kept(stack));
        prepare_row();
        ++ended.count;
        ended.size += block.size;
    });
    heap.blocks_.clear();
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

void Ingest::free_unknown(LiveHeap& heap, uint64_t address, StackId stack) {
    if (heap.inherits_) {
        if (tracks_inherited_) ended_inherited_.emplace(heap.id_, address);
        note({NoteKind::kInheritedFree, heap.id_, kept(stack), address});
    } else {
        anomaly(AnomalyKind::kFreeUnknown, heap.id_, stack, address);
    }
}

void Ingest::reallocate(LiveHeap& heap, uint64_t old_address, uint64_t address, uint64_t size, SiteId site) {
    prepare_event();
    if (address != old_address && heap.is_live(address)) {
        return anomaly(AnomalyKind::kAllocateLive, heap.id_, stack_of(site), address, size);
    }
    Block old;
    if (!heap.blocks_.remove(old_address, old)) {
        if (heap.inherits_) {
            free_unknown(heap, old_address, stack_of(site));
            return allocate(heap, address, size, site);
        }
        return anomaly(AnomalyKind::kReallocateUnknown, heap.id_, stack_of(site), old_address, size);
    }
    writer_.end(RowKind::kRelease, heap.id_, old, free_stacks_ ? stack_of(site) : StackId::kEmpty);
    const Step step = writer_.begin(RowKind::kReallocate, heap.id_, address, size, site);
    heap.blocks_.insert({address, size, step, step, site});
}

void Ingest::move(LiveHeap& heap, uint64_t old_address, uint64_t address) {
    prepare_event();
    if (address != old_address && heap.is_live(address)) {
        return anomaly(AnomalyKind::kAllocateLive, heap.id_, {}, address);
    }
    Block block;
    if (!heap.blocks_.remove(old_address, block))
        return anomaly(AnomalyKind::kMoveUnknown, heap.id_, {}, old_address);
    writer_.end(RowKind::kRelease, heap.id_, block);
    block.address = address;
    block.placed = writer_.begin(RowKind::kMove, heap.id_, address, block.size, block.site,
                                 writer_.next_step() - block.birth);
    heap.blocks_.insert(block);
}

void Ingest::collect(LiveHeap& heap, std::span<const uint64_t> dead, uint64_t generation, StackId stack) {
    prepare_event();
    Note collection{.kind = NoteKind::kCollection, .heap = heap.id_, .stack = stack, .value = generation};
    for (const uint64_t address : dead) {
        Block block;
        if (!heap.blocks_.remove(address, block)) continue;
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
    if (heap.blocks_.insert({address, size, step, step, site}))
        writer_.begin(RowKind::kRemain, heap.id_, address, size, site);
}

void Ingest::release(LiveHeap& heap, uint64_t address) {
    prepare_row();
    if (Block block; heap.blocks_.remove(address, block)) writer_.end(RowKind::kRelease, heap.id_, block);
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

void Ingest::for_each_block(const std::function<void(const Block&)>& visit) const {
    for (const auto& [instance, heap] : heaps_) {
        if (!heap.holds_offsets_) heap.for_each_block(visit);
    }
    for (const auto& mapping : mappings_.entries()) visit(mapping.value);
}

}  // namespace memreel::ingest
