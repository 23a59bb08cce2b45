#include "collector/translate/heap_translator.hpp"

#include <fmt/core.h>

#include "ring/heap_handle.hpp"

namespace memreel::collector {

using ring::Kind;

// Queries select heaps by name, so a program's own must not take that of a built-in one.
std::string distinct_heap_name(const std::string& name) {
    if (name.empty()) return "(unnamed)";
    return name == "malloc" || name == "mmap" || name == "managed" ? name + " (custom)" : name;
}

HeapTranslator::HeapTranslator(ingest::Ingest& ingest, const std::optional<ForkPoint>& inherited)
    : ingest_(ingest),
      names_(inherited ? inherited->heap_names : HeapNames{}),
      knows_all_heaps_(!inherited || inherited->events != 0) {}

void HeapTranslator::create(const RecordView& record, ThreadState& thread) {
    const uint64_t handle = record[0];
    std::string name = distinct_heap_name(record.text(1));
    keep_open(handle, ingest_.create_heap(name, HeapKind::kCustom, thread.stack(record.stack())));
    names_.assign(handle, std::move(name));
}

void HeapTranslator::translate(const RecordView& record, ThreadState& thread) {
    const uint64_t handle = record[0];
    const StackId stack = thread.stack(record.stack());
    ingest::LiveHeap* heap = find(handle);
    if (heap == nullptr) {
        return ingest_.anomaly(AnomalyKind::kUnknownHeap, {}, stack, record.fields() > 1 ? record[1] : 0);
    }
    const auto site = [&] { return thread.site(record.stack(), heap->id(), ingest_.definitions()); };
    switch (record.kind) {
        case Kind::kHeapAllocate: return ingest_.allocate(*heap, record[1], record[2], site());
        case Kind::kHeapFree: return ingest_.free(*heap, record[1], stack);
        case Kind::kHeapReallocate: return ingest_.reallocate(*heap, record[1], record[2], record[3], site());
        case Kind::kHeapReset: return ingest_.reset_heap(*heap, stack);
        case Kind::kCoreAdd: return ingest_.add_core(*heap, record[1], record[2], stack);
        case Kind::kCoreRemove: return ingest_.remove_core(*heap, record[1], record[2], stack);
        case Kind::kHeapDestroy:
            ingest_.destroy_heap(*heap, stack);
            open_.erase(handle);
            return names_.erase(handle);
        default: throw_overwritten();
    }
}

ingest::LiveHeap* HeapTranslator::find(uint64_t handle) {
    if (const auto found = open_.find(handle); found != open_.end()) return found->second;
    if (names_.find(handle) == nullptr) {
        if (knows_all_heaps_ || handle == 0) return nullptr;
        names_.assign(handle, fmt::format("inherited heap {}", handle));
    }
    ingest::LiveHeap& heap = ingest_.open_heap(*names_.find(handle), HeapKind::kCustom);
    heap.inherit();
    keep_open(handle, heap);
    return &heap;
}

void HeapTranslator::keep_open(uint64_t handle, ingest::LiveHeap& heap) {
    if ((handle & ring::kOffsetsBit) != 0) heap.hold_offsets();
    open_[handle] = &heap;
}

}  // namespace memreel::collector
