#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "collector/translate/fork_point.hpp"
#include "collector/translate/thread_state.hpp"

namespace memreel::collector {

std::string distinct_heap_name(const std::string& name);

// Translates the records of the heaps that a program reports through memreel.h.
class HeapTranslator {
public:
    HeapTranslator(ingest::Ingest& ingest, const std::optional<ForkPoint>& inherited);

    void create(const RecordView& record, ThreadState& thread);
    // Any other record whose first field is a heap's handle.
    void translate(const RecordView& record, ThreadState& thread);

    HeapNames names_for_child() { return names_.share(); }

private:
    ingest::LiveHeap* find(uint64_t handle);
    void keep_open(uint64_t handle, ingest::LiveHeap& heap);

    ingest::Ingest& ingest_;
    HeapNames names_;
    // A forked child opens a heap of its parent's only when it first uses it.
    absl::flat_hash_map<uint64_t, ingest::LiveHeap*> open_;
    bool knows_all_heaps_;  // false in a child whose fork was not seen
};

}  // namespace memreel::collector
