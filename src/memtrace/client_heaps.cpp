#include "memtrace/client_heaps.hpp"

namespace memreel::memtrace {

ingest::LiveHeap* ClientHeaps::Numbered::holder_of(uint64_t address) const {
    if (heap != nullptr && heap->is_live(address)) return heap;
    const auto stray = strays.find(address);
    return stray == strays.end() ? nullptr : stray->second;
}

ClientHeaps::Numbered& ClientHeaps::add_number(uint64_t number) {
    Numbered& found = by_number_[number];
    if (number < by_small_number_.size()) by_small_number_[number] = &found;
    return found;
}

void ClientHeaps::create(uint64_t number, std::string_view name, StackId stack) {
    Numbered& slot = numbered(number);
    if (slot.heap != nullptr) {
        slot.heap->for_each_block([&](const Block& block) { slot.strays[block.address] = slot.heap; });
        with_core_.erase(slot.created);
    }
    slot.heap = &ingest_.create_heap(name, HeapKind::kCustom, stack);
    slot.created = ++creations_;
}

void ClientHeaps::destroy(uint64_t number, StackId stack) {
    Numbered& slot = numbered(number);
    if (slot.heap == nullptr) return ingest_.anomaly(AnomalyKind::kUnknownHeap, {}, stack, number);

    // Sort the blocks, because a hash table's order differs from run to run and the trace should not.
    const absl::btree_map<uint64_t, ingest::LiveHeap*> strays(slot.strays.begin(), slot.strays.end());
    for (const auto& [address, holder] : strays) ingest_.release(*holder, address);
    slot.strays = {};
    if (auto& by_core = numbered(kHeapByCore).strays; !by_core.empty()) {
        slot.heap->for_each_block([&](const Block& block) {
            const auto stray = by_core.find(block.address);
            if (stray != by_core.end() && stray->second == slot.heap) by_core.erase(stray);
        });
    }
    with_core_.erase(slot.created);
    ingest_.destroy_heap(*std::exchange(slot.heap, nullptr), stack);
}

void ClientHeaps::change_core(const Event& event, StackId stack) {
    const Numbered& slot = numbered(event.heap);
    if (slot.heap == nullptr) return anomaly(AnomalyKind::kUnknownHeap, event, event.address, stack);
    if (event.code == Code::kHeapRemoveCore)
        return ingest_.remove_core(*slot.heap, event.address, event.size, stack);
    ingest_.add_core(*slot.heap, event.address, event.size, stack);
    with_core_[slot.created] = slot.heap;
}

// Returns the LiveHeap for a new block. If that is not the heap of its number, the block is noted as a stray.
ingest::LiveHeap& ClientHeaps::home_for(uint64_t number, uint64_t address) {
    Numbered& slot = numbered(number);
    if (slot.heap != nullptr) return *slot.heap;

    const auto with_address = std::ranges::find_if(
        with_core_, [&](const auto& entry) { return entry.second->has_core_at(address); });
    ingest::LiveHeap* home = with_address == with_core_.end() ? nullptr : with_address->second;
    if (home == nullptr || number != kHeapByCore || home->is_live(address)) {
        const HeapId shown = home == nullptr ? HeapId::kNone : home->id();
        ingest::LiveHeap*& stand_in = slot.stand_ins[shown];
        if (stand_in == nullptr) {
            const std::string name =
                home == nullptr ? "(unknown heap)" : ingest_.definitions().catalog().name_of(shown);
            stand_in = &ingest_.open_heap(name, HeapKind::kCustom);
        }
        home = stand_in;
    }
    slot.strays[address] = home;
    return *home;
}

SiteId ClientHeaps::site(const ingest::LiveHeap& heap, StackId stack, ScopeId scope) {
    return ingest_.definitions().site({heap.id(), stack, scope});
}

void ClientHeaps::anomaly(AnomalyKind kind, const Event& event, uint64_t address, StackId stack) {
    const ingest::LiveHeap* heap = numbered(event.heap).heap;
    const uint64_t size = event.code == Code::kHeapFree ? 0 : event.size;
    ingest_.anomaly(kind, heap == nullptr ? HeapId::kNone : heap->id(), stack, address, size);
}

void ClientHeaps::allocate(const Event& event, StackId stack, ScopeId scope) {
    if (event.address == 0) [[unlikely]] {
        ++failed_allocations_;
        return;
    }
    const Numbered& slot = numbered(event.heap);
    if (!slot.strays.empty() && slot.strays.contains(event.address)) [[unlikely]] {
        return anomaly(AnomalyKind::kAllocateLive, event, event.address, stack);
    }
    ingest::LiveHeap& heap = slot.heap != nullptr ? *slot.heap : home_for(event.heap, event.address);
    ingest_.allocate(heap, event.address, event.size, site(heap, stack, scope));
}

void ClientHeaps::reallocate(const Event& event, StackId stack, ScopeId scope) {
    Numbered& slot = numbered(event.heap);
    ingest::LiveHeap* const old_heap = slot.holder_of(event.old_address);
    if (old_heap == nullptr) return anomaly(AnomalyKind::kReallocateUnknown, event, event.old_address, stack);
    if (event.address == 0) {
        ++failed_allocations_;
        return;
    }
    if (ingest::LiveHeap* replaced = slot.holder_of(event.address);
        replaced && event.address != event.old_address) {
        ingest_.release(*replaced, event.address);
        slot.strays.erase(event.address);
    }
    slot.strays.erase(event.old_address);

    // home_for() would see the old block at this address, and choose a stand-in. A block that is resized in
    // place must stay in its heap instead.
    const bool stays = slot.heap == nullptr && event.heap == kHeapByCore &&
                       event.address == event.old_address && old_heap->has_core_at(event.address);
    ingest::LiveHeap& heap =
        stays ? *(slot.strays[event.address] = old_heap) : home_for(event.heap, event.address);
    if (&heap == old_heap)
        return ingest_.reallocate(heap, event.old_address, event.address, event.size,
                                  site(heap, stack, scope));
    ingest_.release(*old_heap, event.old_address);
    ingest_.allocate(heap, event.address, event.size, site(heap, stack, scope));
}

void ClientHeaps::free(const Event& event, StackId stack) {
    if (event.address == 0) return;
    Numbered& slot = numbered(event.heap);
    if (!slot.strays.empty()) [[unlikely]] {
        if (const auto stray = slot.strays.extract(event.address))
            return ingest_.free(*stray.mapped(), event.address, stack);
    }
    if (slot.heap == nullptr) return anomaly(AnomalyKind::kFreeUnknown, event, event.address, stack);
    ingest_.free(*slot.heap, event.address, stack);
}

uint64_t ClientHeaps::memory_bytes() const {
    constexpr uint64_t kBytesPerSlot = 17;
    uint64_t bytes = by_number_.size() * 2 * sizeof(Numbered);
    for (const auto& [number, slot] : by_number_)
        bytes += (slot.strays.capacity() + slot.stand_ins.capacity()) * kBytesPerSlot;
    return bytes;
}

}  // namespace memreel::memtrace
