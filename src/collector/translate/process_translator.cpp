#include "collector/translate/process_translator.hpp"

#include <algorithm>

namespace memreel::collector {

ProcessTranslator::ProcessTranslator(ingest::Ingest& ingest, CodeMap& code, const Clock& clock,
                                     Landmarks& landmarks, HeapTranslator& heaps,
                                     const std::optional<ForkPoint>& inherited, Listener listener)
    : ingest_(ingest),
      code_(code),
      clock_(clock),
      landmarks_(landmarks),
      heaps_(heaps),
      listener_(std::move(listener)) {
    if (!inherited) return;
    inherited_bytes_ = inherited->live_bytes;
    for (const std::string& text : inherited->caveats) add_caveat(text);
    for (const auto& [kind, text] : inherited->scopes)
        inherited_scope_ = ingest.definitions().scope(inherited_scope_, kind, text);
}

void ProcessTranslator::start_thread(const RecordView& record, ThreadState& thread) {
    thread.start(static_cast<ThreadId>(record[0]), std::exchange(inherited_scope_, {}));
    // The record was stamped with the ring's previous thread.
    ingest_.at(clock_.time_of(record.clock()), thread.id());
    if (record[1] != 0) landmarks_.thread_pointers.insert(record[1]);
    name_thread(NoteKind::kThreadStart, record.text(2), thread);
}

void ProcessTranslator::rename_thread(const RecordView& record, ThreadState& thread) {
    name_thread(NoteKind::kThreadName, record.text(0), thread);
}

void ProcessTranslator::name_thread(NoteKind kind, const std::string& name, ThreadState& thread) {
    thread.rename(ingest_.definitions().passing_string(name));
    ingest_.note({.kind = kind, .text = name});
}

void ProcessTranslator::load_module(const RecordView& record) {
    size_t field = 4;
    LoadedModule loaded{.range = {record[1], record[2]}, .is_executable = record[3] != 0};
    if (loaded.range.empty()) throw_overwritten();
    loaded.module.build_id = record.take_text(field);
    loaded.module.path = record.take_text(field);
    loaded.module.base = record[0];
    loaded.module.size = loaded.range.end - loaded.module.base;
    code_.load(std::move(loaded));
}

void ProcessTranslator::fork(const RecordView& record, const ThreadState& thread) {
    ingest_.note({.kind = NoteKind::kFork, .value = record[0]});
    ForkPoint point{ingest_.events(), inherited_bytes_ + ingest_.live_bytes(), landmarks_,
                    heaps_.names_for_child()};
    const Catalog& catalog = ingest_.definitions().catalog();
    for (ScopeId scope = thread.scope; scope != ScopeId::kNone; scope = catalog[scope].outer) {
        point.scopes.emplace_back(catalog[catalog[scope].kind], catalog[catalog[scope].text]);
    }
    std::ranges::reverse(point.scopes);
    point.caveats = caveats_;
    listener_.forked(record[0], std::move(point));
}

void ProcessTranslator::exec(const RecordView& record) {
    const std::string path = record.text(1);
    ingest_.note({.kind = NoteKind::kExec, .text = path});
    listener_.runs_program(path, static_cast<ring::SkipReason>(record[0]));
}

void ProcessTranslator::caveat(const RecordView& record) { add_caveat(record.text(0)); }

// The recorder has only a few texts, unless the program has overwritten them.
void ProcessTranslator::add_caveat(const std::string& text) {
    constexpr size_t kMaxCaveats = 64;
    if (caveats_.size() < kMaxCaveats && caveats_.insert(text).second) ingest_.write_caveat(text);
}

void ProcessTranslator::mark(const RecordView& record, ThreadState& thread) {
    ++marks_;
    ingest_.note({.kind = NoteKind::kMark, .stack = thread.stack(record.stack()), .text = record.text(0)});
}

void ProcessTranslator::push_scope(const RecordView& record, ThreadState& thread) {
    size_t field = 0;
    const std::string kind = record.take_text(field);
    thread.scope = ingest_.definitions().scope(thread.scope, kind, record.text(field));
}

void ProcessTranslator::pop_scope(const RecordView& record, ThreadState& thread) {
    if (thread.scope == ScopeId::kNone)
        return ingest_.anomaly(AnomalyKind::kPopWithoutScope, {}, thread.stack(record.stack()));
    thread.scope = ingest_.definitions().catalog()[thread.scope].outer;
}

}  // namespace memreel::collector
