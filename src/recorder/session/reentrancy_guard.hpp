#pragma once

#include "recorder/session/session.hpp"

namespace memreel::recorder {

// What the calling thread is in the middle of.
enum class Activity : uint8_t {
    kProgram,
    kAllocator,  // the real allocator, on behalf of a hook: what it calls is part of that one block
    kRecorder,
    kUnrecordable,  // there was no ring or memory left for this thread, or its sandbox allows nothing
};

struct Local {
    Thread* thread = nullptr;
    uint32_t epoch = UINT32_MAX;
    Activity activity = Activity::kProgram;
    uint64_t gap = 0;    // what is left of Thread::draw_gap()
    uint64_t image = 0;  // that `thread` belongs to
    uint64_t fork_serial = 0;
};

extern MEMREEL_HIDDEN constinit thread_local Local local;

// The guard against re-guard, and the only way to the thread's ring. False if nothing is to be recorded.
class ReentrancyGuard {
public:
    // Whether the event is one by itself even when the real allocator causes it.
    enum class Nested : bool { kSkip, kRecord };

    MEMREEL_INLINE explicit ReentrancyGuard(Nested nested = Nested::kSkip) : outer_(local.activity) {
        if (outer_ != Activity::kProgram && (nested == Nested::kSkip || outer_ != Activity::kAllocator))
            [[unlikely]] {
            count_if_lost();
            return;
        }
        if (local.epoch != session.epoch()) [[unlikely]] {
            join_session();
        }
        thread_ = local.thread;
        if (thread_ != nullptr) set(Activity::kRecorder);
    }
    ReentrancyGuard(const ReentrancyGuard&) = delete;
    MEMREEL_INLINE ~ReentrancyGuard() {
        if (thread_ != nullptr) set(outer_);
    }

    explicit operator bool() const { return thread_ != nullptr; }
    Thread* operator->() const { return thread_; }
    Thread& operator*() const { return *thread_; }

    template <class Call>
    MEMREEL_INLINE auto call_allocator(Call call) const {
        set(Activity::kAllocator);
        const auto result = call();
        set(Activity::kRecorder);
        return result;
    }

private:
    // The fences keep the compiler from moving work out from under a signal handler's view.
    static MEMREEL_INLINE void set(Activity activity) {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        local.activity = activity;
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    static void join_session();
    static void count_if_lost();

    Thread* thread_ = nullptr;
    Activity outer_;
};

// An event of its own, with the stack of the function that this is inlined into.
template <class... Fields>
MEMREEL_INLINE void record(Kind kind, Fields... fields) {
    if (const ReentrancyGuard guard(ReentrancyGuard::Nested::kRecord); guard) {
        guard->ring.write(kind, guard->stack_of(Caller::here()), fields...);
    }
}

}  // namespace memreel::recorder
