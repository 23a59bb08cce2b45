#pragma once

#include "recorder/session/session.hpp"

namespace memreel::recorder {

// All that the recorder keeps in thread storage.
struct Local {
    Thread* thread = nullptr;  // good for as long as `epoch` is the session's
    uint32_t epoch = UINT32_MAX;
    Activity activity = Activity::kProgram;
    uint64_t gap = 0;  // what is left of Thread::draw_gap()
    Thread* claimed = nullptr;
    uint32_t generation = 0;  // of the session that `claimed` is from
    bool is_joining = false;
    bool bypasses_gate = false;
    bool is_borrowed = false;      // for an errand of the collector
    bool is_reallocating = false;  // for the collector: see ring::SnapshotMailbox
    uint64_t fork_serial = 0;
};

extern MEMREEL_HIDDEN constinit thread_local Local local;

// The only way to a Thread and its ring. False if nothing is to be recorded.
//
// A hook can be entered while its thread is in another hook, in two ways. The real allocator may call one,
// as when its calloc calls malloc; that is part of the outer event, and is passed over. Or a signal handler
// does. The Thread is then in no state to be used, so the handler gets an inner Thread with a ring of its
// own, and tickets order the two rings like those of any two threads.
//
//   local.activity       Thread::activity      Thread::activity
//   local.thread   --->  inner           --->  inner             ---> ...
//   the program          a handler             a handler that interrupts the handler
//
// Each guard marks only its own level busy. So a handler may also leave by longjmp or switch to another
// fiber: the level that it abandons stays busy, and later events use the next.
class ReentrancyGuard {
public:
    // Whether the event is one by itself even when the real allocator causes it.
    enum class Nested : bool { kSkip, kRecord };

    MEMREEL_INLINE explicit ReentrancyGuard(Nested nested = Nested::kSkip) {
        if (nested == Nested::kRecord && local.activity == Activity::kAllocator) {
            outer_ = Activity::kAllocator;
        } else if (local.activity != Activity::kProgram) [[unlikely]] {
            thread_ = enter_inner_level(nested, __builtin_return_address(0));
            return;
        }
        // Before the epoch is read: ThreadPool::wait_until_unused relies on that.
        set(local.activity, Activity::kRecorder);
        if (local.epoch != session.epoch()) [[unlikely]] {
            catch_up(outer_);
        }
        thread_ = local.thread;
        if (thread_ == nullptr) [[unlikely]] {
            set(local.activity, outer_);
        }
    }
    ReentrancyGuard(const ReentrancyGuard&) = delete;
    MEMREEL_INLINE ~ReentrancyGuard() {
        if (thread_ == nullptr) return;
        // Pairs with whoever has the Thread next: a task on the same thread storage, in take_free_level(), or
        // ThreadPool::wait_until_unused().
        std::atomic_ref(*thread_->busy_flag).store(outer_, std::memory_order_release);
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }

    MEMREEL_INLINE explicit operator bool() const { return thread_ != nullptr; }
    MEMREEL_INLINE Thread* operator->() const { return thread_; }
    MEMREEL_INLINE Thread& operator*() const { return *thread_; }

    template <class Call>
    MEMREEL_INLINE auto call_allocator(Call call) const {
        set(*thread_->busy_flag, Activity::kAllocator);
        const auto result = call();
        set(*thread_->busy_flag, Activity::kRecorder);
        return result;
    }

private:
    // The fences keep the compiler from moving work to where a signal handler would not expect it.
    static MEMREEL_INLINE void set(Activity& flag, Activity activity) {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        flag = activity;
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    static void catch_up(Activity outer);
    // Returns a Thread that it has marked busy, or null.
    static Thread* enter_inner_level(Nested nested, const void* caller);

    Thread* thread_ = nullptr;
    Activity outer_ = Activity::kProgram;
};

// Before the calling thread makes a task that runs beside it on the same thread storage.
void share_thread_storage();

// Before a sandbox goes on, in which the recorder may be unable to map memory.
void make_room_for_sandbox();

// For a call of the program that has failed for want of `bytes`: see Session::give_way.
bool make_room_for_program(size_t bytes);

// An event of its own, with the stack of the function that this is inlined into.
template <class... Fields>
MEMREEL_INLINE void record(Kind kind, Fields... fields) {
    if (const ReentrancyGuard guard(ReentrancyGuard::Nested::kRecord); guard) {
        guard->ring.write(kind, guard->stack_of(Caller::here()), fields...);
    }
}

}  // namespace memreel::recorder
