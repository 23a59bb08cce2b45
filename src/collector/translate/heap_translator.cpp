// The Translator's handling of what a program reports through memreel.h.

#include <fmt/core.h>

#include "collector/translate/translator.hpp"

namespace memreel::collector {
namespace {

using ring::Kind;

// A name must select one heap.
std::string distinct_name(const std::string& name) {
    if (name.empty()) return "(unnamed)";
    return name == "malloc" || name == "mmap" || name == "managed" ? name + " (custom)" : name;
}

}  // namespace

void Translator::translate_api(const RecordView& record) {
    Thread& thread = threads_[record.ring];
    const StackId stack = stack_of(record);
    switch (record.kind) {
        case Kind::kHeapCreate: {
            const std::string name = distinct_name(record.text(1));
            heaps_[record[0]] = {name, &ingest_.create_heap(name, HeapKind::kCustom, stack)};
            return;
        }
        case Kind::kReserve:
            return ingest_.reserve(record[0], record[1], record.text(2),
                                   site_of(record, ingest_.address_space()));
        case Kind::kRelease: return ingest_.unreserve(record[0], stack);
        case Kind::kCommit: return ingest_.commit(record[0], record[1], stack);
        case Kind::kDecommit: return ingest_.decommit(record[0], record[1], stack);
        case Kind::kMark:
            ++marks_;
            return ingest_.note({.kind = NoteKind::kMark, .stack = stack, .text = record.text(0)});
        case Kind::kScopePush: {
            size_t field = 0;
            const std::string kind = record.take_text(field);
            thread.scope = ingest_.definitions().scope(thread.scope, kind, record.text(field));
            return;
        }
        case Kind::kScopePop:
            if (thread.scope == ScopeId::kNone)
                return ingest_.anomaly(AnomalyKind::kPopWithoutScope, {}, stack);
            thread.scope = ingest_.definitions().catalog()[thread.scope].outer;
            return;
        default: return translate_heap(record);
    }
}

void Translator::translate_heap(const RecordView& record) {
    if (record.kind > Kind::kHeapFree) throw_overwritten();
    const uint64_t handle = record[0];
    const StackId stack = stack_of(record);
    ingest::LiveHeap* heap = find_heap(handle);
    if (heap == nullptr) {
        return ingest_.anomaly(AnomalyKind::kUnknownHeap, {}, stack, record.fields() > 1 ? record[1] : 0);
    }
    switch (record.kind) {
        case Kind::kHeapAllocate:
            return ingest_.allocate(*heap, record[1], record[2], site_of(record, heap->id()));
        case Kind::kHeapFree: return ingest_.free(*heap, record[1], stack);
        case Kind::kHeapReallocate:
            return ingest_.reallocate(*heap, record[1], record[2], record[3], site_of(record, heap->id()));
        case Kind::kHeapReset: return ingest_.reset_heap(*heap, stack);
        case Kind::kCoreAdd: return ingest_.add_core(*heap, record[1], record[2], stack);
        case Kind::kCoreRemove: return ingest_.remove_core(*heap, record[1], record[2], stack);
        default: ingest_.destroy_heap(*heap, stack); heaps_.erase(handle);
    }
}

ingest::LiveHeap* Translator::find_heap(uint64_t handle) {
    auto found = heaps_.find(handle);
    if (found == heaps_.end()) {
        if (knows_all_heaps_ || handle == 0) return nullptr;
        found = heaps_.try_emplace(handle, NamedHeap{fmt::format("inherited heap {}", handle)}).first;
    }
    NamedHeap& named = found->second;
    if (named.heap == nullptr) {
        named.heap = &ingest_.open_heap(named.name, HeapKind::kCustom);
        named.heap->inherit();
    }
    return named.heap;
}

}  // namespace memreel::collector
