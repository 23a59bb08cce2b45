#pragma once

#include "recorder/python/frame_chain.hpp"
#include "recorder/python/interpreter.hpp"
#include "recorder/unwind/unwinder.hpp"

namespace memreel::recorder::python {

// Merges a thread's native frames with its Python frames, and sends the result. Python frames take the place
// of the call of the interpreter's loop that runs them, and the interpreter's own frames are left out:
//
//               native                              Python            mixed
//   outermost   __libc_start_main, Py_RunMain ...
//               _PyEval_EvalFrameDefault    <-----  <module>, load    <module>, load
//               PyObject_Call ...
//               map_infer, in pandas                                  map_infer
//               PyObject_Call ...
//               _PyEval_EvalFrameDefault    <-----  <lambda>          <lambda>
//   innermost   PyUnicode_New ...
//
// This runs only for a stack that is new. Zeroed is valid.
class MixedStack {
public:
    // `thread` is the PyThreadState that `chain` was read from, or 0.
    void merge(const Interpreter& interpreter, const Unwinder& native, const FrameChain& chain,
               uint64_t thread);
    // Defines the last merged stack on the ring.
    void send(const Layout& layout, uint32_t id, RingWriter& ring);
    // For when the collector's last stack of this ring is no longer the one that was last sent here.
    void forget() { sent_depth_ = 0; }

private:
    using Frames = std::array<ring::MixedFrame, ring::kMaxMixedFrames>;

    void add_outer(ring::MixedFrame frame);
    void drop_start_of_thread(const Interpreter& interpreter);
    std::span<const ring::MixedFrame> frames() const { return std::span(merged_).last(depth_); }

    size_t depth_;
    size_t sent_depth_;
    ring::StackEnd end_;
    ring::StackEnd sent_end_;
    uint64_t loop_frame_bytes_;  // see AnchorFinder
    // Both are outermost first. `merged_` is filled from its end, so that the two share a page.
    Frames merged_;
    Frames sent_;
};

}  // namespace memreel::recorder::python
