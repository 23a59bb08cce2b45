#pragma once

#include "collector/managed/managed_heap.hpp"
#include "collector/managed/managed_metadata.hpp"
#include "collector/translate/thread_state.hpp"

namespace memreel::collector {

// Turns the records of the Mono module into events, and tells the CodeMap where managed code is.
class ManagedTranslator {
public:
    ManagedTranslator(ingest::Ingest& ingest, CodeMap& code)
        : ingest_(ingest), code_(code), metadata_(ingest) {}

    void translate_object(const RecordView& record, ThreadState& thread);
    void translate_event(const RecordView& record, ThreadState& thread, size_t threads);
    void code_was_mapped(Range range);
    void forget_sites() { sites_.clear(); }

    // For the end of a trace: says so if Mono ran without the module.
    void finish(bool was_wanted);

private:
    struct Code {
        Range range;
        FunctionId function;
    };

    ManagedHeap& heap();
    ModuleId module_at(uint64_t address);
    void start(const RecordView& record);
    void collect(const RecordView& record, StackId stack, size_t threads);
    void place(Range range, FunctionId function);
    void note(NoteKind kind, const Code& code);
    void free_chunk(uint64_t address);
    bool is_allocation_glue(FrameId frame) const;
    StackId without_glue(StackId stack);

    ingest::Ingest& ingest_;
    CodeMap& code_;
    ManagedMetadata metadata_;
    std::optional<ManagedHeap> heap_;
    uint64_t runtime_address_ = 0;
    ModuleId runtime_{};
    ModuleId profiler_{};
    ModuleId stubs_{};
    absl::flat_hash_map<uint64_t, Range> chunks_;
    absl::btree_multimap<uint64_t, Code> loaded_;  // by address
    absl::flat_hash_map<Site, SiteId> sites_;      // by the stack as it was recorded
    bool is_sampled_ = false;
    bool has_missed_objects_ = false;
};

}  // namespace memreel::collector
