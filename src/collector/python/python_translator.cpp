#include "collector/python/python_translator.hpp"

#include <fmt/core.h>

namespace memreel::collector {
namespace {

constexpr uint64_t kMaxDifferencesNamed = 5;

}  // namespace

PythonTranslator::PythonTranslator(ingest::Ingest& ingest, CodeMap& code, ingest::LiveHeap& malloc_heap,
                                   bool inherits)
    : ingest_(ingest), malloc_heap_(malloc_heap), inherits_(inherits), frames_(ingest.definitions(), code) {}

ingest::LiveHeap& PythonTranslator::open_heap() {
    heap_ = &ingest_.open_heap("python", HeapKind::kPython);
    inherits_ ? heap_->inherit() : heap_->ignore_unknown_frees();
    return *heap_;
}

void PythonTranslator::reallocate(const RecordView& record, ThreadState& thread) {
    if (!is_own(record[2])) return allocate(record, thread);
    ingest_.reallocate(heap(), record[2], record[0], record[1], site_of(record, thread));
}

void PythonTranslator::define_stack(const RecordView& record, ThreadState& thread) {
    thread.define_stack(
        record, 2,
        [&](size_t field) {
            return frames_.frame_of({record[field], record[field + 1]});
        },
        ingest_.definitions());
}

void PythonTranslator::translate_event(const RecordView& record, ThreadState& thread) {
    switch (static_cast<ring::PythonEvent>(record[0])) {
        case ring::PythonEvent::kStart: heap(); return;
        case ring::PythonEvent::kLines: return frames_.add_lines(record);
        case ring::PythonEvent::kCode: return frames_.describe_code(record);
        case ring::PythonEvent::kCheck: return compare(thread.stack(record.stack()), record[1]);
    }
    throw_overwritten();
}

void PythonTranslator::compare(StackId stack, ring::Word expected) {
    const std::optional<ring::Word> digest = frames_.digest_of(stack);
    if (!digest) return;
    ++check_.compared;
    if (*digest != expected && ++check_.different <= kMaxDifferencesNamed)
        ingest_.write_caveat(
            fmt::format("A stack differs from Python's own. It ends in {}.", frames_.describe(stack)));
}

}  // namespace memreel::collector
