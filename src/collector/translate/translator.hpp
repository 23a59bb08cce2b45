#pragma once

#include <optional>
#include <span>
#include <vector>

#include "collector/managed/managed_translator.hpp"
#include "collector/old_heap/old_heap.hpp"
#include "collector/python/python_translator.hpp"
#include "collector/translate/heap_translator.hpp"
#include "collector/translate/malloc_translator.hpp"
#include "collector/translate/mapping_translator.hpp"
#include "collector/translate/pool_translator.hpp"
#include "collector/translate/process_translator.hpp"
#include "collector/translate/scope_retirement.hpp"

namespace memreel::collector {

// Turns the ordered records of one image into events. It gives each record its time and thread, and hands it
// to the translator of its kind.
class Translator {
public:
    using Listener = ProcessTranslator::Listener;

    // `inherited` is given for a forked child.
    Translator(ingest::Ingest& ingest, CodeMap& code, const RingMerger& merger, const Clock& clock,
               std::optional<ForkPoint> inherited, Listener listener);

    void name_pools(const std::vector<std::string>& names) { pools_.name_pools(names); }
    void translate(std::span<const RecordView> batch);

    // Enters the malloc blocks that are held back until a pool's call returns.
    void flush_pools() { pools_.flush(); }
    void finish(const ring::Options& options) {
        flush_pools();
        if (!is_forked_) managed_.finish(options.mono);
    }

    // For an attached image, before any record of malloc.
    void add_old_heap(const OldHeap& old, std::span<const ThreadContext> threads);

    const Landmarks& landmarks() const { return landmarks_; }
    uint64_t marks() const { return process_.marks(); }
    const PythonCheck& python_check() const { return python_.check(); }

private:
    void translate_one(const RecordView& record);
    void translate_kind(const RecordView& record, ThreadState& thread);
    void note_failure(HeapId heap, const RecordView& record, ThreadState& thread);
    void retire_scopes();
    void retire_definitions();

    ingest::Ingest& ingest_;
    CodeMap& code_;
    const RingMerger& merger_;
    const Clock& clock_;
    bool is_forked_;
    std::vector<ThreadState> threads_;  // by ring
    Landmarks landmarks_;
    MallocTranslator malloc_;
    PythonTranslator python_;
    ManagedTranslator managed_;
    MappingTranslator mappings_;
    HeapTranslator heaps_;
    PoolTranslator pools_;
    ProcessTranslator process_;
    ScopeRetirement scope_retirement_;
    DefinitionRetirement definition_retirement_;
};

}  // namespace memreel::collector
