#pragma once

#include <functional>
#include <optional>
#include <set>

#include "collector/rings/clock.hpp"
#include "collector/translate/heap_translator.hpp"

namespace memreel::collector {

// Translates the records that change no block: threads, modules, fork and exec, marks, scopes and caveats.
class ProcessTranslator {
public:
    // What a record means beyond its own trace.
    struct Listener {
        std::function<void(uint64_t serial, ForkPoint)> forked;
        std::function<void(const std::string& path, ring::SkipReason)> runs_program;
        std::function<void(const RecordView&)> asks_about_module;
    };

    ProcessTranslator(ingest::Ingest& ingest, CodeMap& code, const Clock& clock, Landmarks& landmarks,
                      HeapTranslator& heaps, const std::optional<ForkPoint>& inherited, Listener listener);

    void start_thread(const RecordView& record, ThreadState& thread);
    void rename_thread(const RecordView& record, ThreadState& thread);
    void load_module(const RecordView& record);
    void fork(const RecordView& record, const ThreadState& thread);
    void exec(const RecordView& record);
    void caveat(const RecordView& record);
    void ask_about_module(const RecordView& record) const { listener_.asks_about_module(record); }
    void mark(const RecordView& record, ThreadState& thread);
    void push_scope(const RecordView& record, ThreadState& thread);
    void pop_scope(const RecordView& record, ThreadState& thread);

    uint64_t marks() const { return marks_; }

private:
    void name_thread(NoteKind kind, const std::string& name, ThreadState& thread);
    void add_caveat(const std::string& text);

    ingest::Ingest& ingest_;
    CodeMap& code_;
    const Clock& clock_;
    Landmarks& landmarks_;
    HeapTranslator& heaps_;
    Listener listener_;
    uint64_t marks_ = 0;
    uint64_t inherited_bytes_ = 0;
    std::set<std::string> caveats_;
    ScopeId inherited_scope_{};  // for a forked child's first thread
};

}  // namespace memreel::collector
