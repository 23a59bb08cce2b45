#pragma once

#include "collector/python/python_frames.hpp"
#include "collector/translate/thread_state.hpp"

namespace memreel::collector {

// The outcome of --check-python.
struct PythonCheck {
    uint64_t compared = 0;
    uint64_t different = 0;
};

// Translates the records of Python's objects and stacks: see ring/python.hpp.
class PythonTranslator {
public:
    // `inherits` says that the process had objects before this image began.
    PythonTranslator(ingest::Ingest& ingest, CodeMap& code, ingest::LiveHeap& malloc_heap, bool inherits);

    void allocate(const RecordView& record, ThreadState& thread) {
        ingest_.allocate(heap(), record[0], record[1], site_of(record, thread));
    }
    // The recorder reports the frees of large objects too, and of those that came before its hooks.
    void free(const RecordView& record, ThreadState& thread) {
        if (!inherits_ || is_own(record[0])) ingest_.free(heap(), record[0], thread.stack(record.stack()));
    }
    void reallocate(const RecordView& record, ThreadState& thread);
    void define_stack(const RecordView& record, ThreadState& thread);
    void translate_event(const RecordView& record, ThreadState& thread);

    const PythonCheck& check() const { return check_; }

private:
    ingest::LiveHeap& heap() { return heap_ != nullptr ? *heap_ : open_heap(); }
    ingest::LiveHeap& open_heap();
    bool is_own(uint64_t address) {
        return heap().is_live(address) || (inherits_ && !malloc_heap_.is_live(address));
    }
    SiteId site_of(const RecordView& record, ThreadState& thread) {
        return thread.site(record.stack(), heap().id(), ingest_.definitions());
    }
    void compare(StackId stack, ring::Word expected);

    ingest::Ingest& ingest_;
    ingest::LiveHeap& malloc_heap_;
    bool inherits_;
    ingest::LiveHeap* heap_ = nullptr;
    PythonFrames frames_;
    PythonCheck check_;
};

}  // namespace memreel::collector
