// How a Thread finds its stack in a process that has Python. The native stack is predicted or walked as ever,
// but only its hash is used. Together with the hash of the Python frames it is the key in the Thread's table.
// So for a known stack nothing is merged, and the interpreter's own frames never reach the collector.

#include "recorder/python/thread_stacks.hpp"

#include "recorder/python/object_hooks.hpp"
#include "recorder/session/session.hpp"

namespace memreel::recorder {
namespace python {
namespace {

// The lowest bit of a native stack's hash.
constexpr uint64_t kMayRunPython = 1;

// A thread may own a state that another thread is running, as when a program starts Python on one thread and
// uses it on another. Those frames are not its own, and are not safe to read.
bool may_run_python(const Interpreter& interpreter, const Unwinder& unwinder) {
    return unwinder.end() != ring::StackEnd::kWhole ||
           std::ranges::any_of(unwinder.frames(), [&](const Unwinder::Frame& frame) {
               return interpreter.module.contains(frame.at.pc);
           });
}

// Finds the calling thread's PyThreadState, and keeps it from being freed. Only the thread itself changes its
// frames, so they hold still even if it has released the GIL. The exception is finalization:
//
//   reader                               finalizing thread
//   ++readers                            sets "finalizing"
//   gives up if "finalizing"             waits until readers == 0
//   reads its frames, --readers          frees them
//
// Python's own accesses of "finalizing" are relaxed, so each side has a fence between its first two steps.
class Reading {
public:
    MEMREEL_INLINE Reading(const Interpreter& interpreter, bool is_allowed) {
        if (!is_allowed) return;
        if (in_allocator.has_gil) [[likely]] {
            thread_ = interpreter.running_thread();
            return;
        }
        if ((is_counted_ = !is_single_threaded())) ++session.python.readers;
        fence_after_change();
        if (interpreter.is_finalizing() != 0) return;
        thread_ = interpreter.own_thread();
        if (thread_ == 0 && interpreter.is_initialized() == 0) restore_arena_hooks();
    }
    Reading(const Reading&) = delete;
    MEMREEL_INLINE ~Reading() {
        if (is_counted_) --session.python.readers;
    }

    uint64_t thread() const { return thread_; }
    MEMREEL_INLINE uint64_t innermost_frame(const Layout& layout) const {
        if (thread_ == 0) return 0;
        if (layout.thread.frame != 0) return load(thread_ + layout.thread.frame);
        const uint64_t cframe = load(thread_ + layout.thread.cframe);
        return cframe != 0 ? load(cframe + layout.cframe.frame) : 0;
    }

private:
    uint64_t thread_ = 0;
    bool is_counted_ = false;
};

}  // namespace

void wait_for_readers() {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    const timespec pause{0, 1'000'000};
    for (int pauses = 0; pauses < 1000; ++pauses) {
        const uint32_t readers = session.python.readers;
        if (readers == 0) return;
        system_call(SYS_futex, &session.python.readers, FUTEX_WAIT, readers, &pause);
    }
}

}  // namespace python

void Thread::follow_python() {
    python::announce_interpreter(ring, options_.python);
    const python::Interpreter* interpreter = options_.python ? python::known_interpreter() : nullptr;
    if (interpreter == interpreter_) return;
    if (python_ == nullptr) {
        python_ = static_cast<python::ThreadStacks*>(
            memory_->take(sizeof(python::ThreadStacks), Demand::kRequired).address);
    }
    if (python_ == nullptr) return count_lost_event();
    interpreter_ = interpreter;
    // Keys and ids have another meaning from here on, and stacks another record.
    clear_table();
    unwinder_.forget();
    python_->mixed.forget();
}

uint32_t Thread::stack_with_python(Caller caller) {
    using namespace python;
    const Interpreter& interpreter = *interpreter_;
    if (options_.check_unwinder) [[unlikely]] {
        cross_check(caller, 0);
    }

    const size_t guess = predictor_ != nullptr ? predictor_->guess_for(caller) : 0;
    const bool is_predicted = predictor_ != nullptr && predictor_->is_worth_asking() &&
                              predictor_->prove(guess, caller, unwinder_) != 0;
    uint64_t native = python_->guessed_hashes[guess];
    if (!is_predicted) {
        native = walk(caller) & ~kMayRunPython;
        if (may_run_python(interpreter, unwinder_)) native |= kMayRunPython;
        if (predictor_ != nullptr && predictor_->learn(guess, native >> 32 | 1, unwinder_))
            python_->guessed_hashes[guess] = native;
    }

    // An inner Thread has interrupted a hook, which may be in the middle of asking Python.
    const Reading reading(interpreter, (native & kMayRunPython) != 0 && owner != 0 &&
                                           !interpreter.reentered_loader.contains(caller.pc));
    const uint64_t frames =
        python_->chain.read(interpreter.layout, reading.innermost_frame(interpreter.layout));
    const uint64_t key = mix_hash(frames, native);
    if (const uint32_t id = stacks_.find(key); id != 0) [[likely]] {
        return id;
    }
    if (is_predicted) walk(caller);
    python_->mixed.merge(interpreter, unwinder_, python_->chain, reading.thread());
    const uint32_t id = add_stack(key);
    python_->mixed.send(interpreter.layout, id, ring);
    return id;
}

}  // namespace memreel::recorder
