#include "recorder/session/thread_pool.hpp"

#include <linux/membarrier.h>

namespace memreel::recorder {
namespace {

// Enough to keep the Threads of ended threads a small share of all, at a constant cost for each new one.
constexpr int kProbesForEndedThread = 16;

// Every running thread of the process passes a full memory barrier.
bool fence_all_threads() {
    return system_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0) == 0 &&
           system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0) == 0;
}

}  // namespace

void ThreadPool::open(Channel& channel, int pid) {
    const MutexLock lock(mutex_);
    pid_ = pid;
    memory_.open_private(channel.control().areas);
    channel_ = &channel;
}

Thread* ThreadPool::claim(int id, const Activity& activity) {
    const MutexLock lock(mutex_);
    if (channel_ == nullptr || !channel_->is_open()) return nullptr;
    Thread* thread = id > 0 ? find_ended(id) : nullptr;
    if (thread == nullptr && id > 0) thread = add();
    if (thread == nullptr) return ++channel_->control().threads_without_ring, nullptr;
    thread->owner = id;
    thread->owner_activity = &activity;
    // The last owner may have ended in the middle of an event.
    for (Thread* level = thread; level != nullptr; level = level->inner) level->activity = Activity::kProgram;
    return thread;
}

Thread* ThreadPool::inner_of(Thread& outer) {
    if (Thread* inner = outer.inner) return inner;
    const MutexLock lock(mutex_);
    if (outer.inner == nullptr && channel_ != nullptr && channel_->is_open()) outer.inner = add();
    return outer.inner;
}

bool ThreadPool::has_ended(int id) const { return system_call(SYS_tgkill, pid_, id, 0) == -ESRCH; }

Thread* ThreadPool::find_ended(int id) {
    for (int probes = std::min(kProbesForEndedThread, count_); probes != 0; --probes) {
        probe_ = probe_ != nullptr && probe_->next != nullptr ? probe_->next : first_.load();
        // An owner with the caller's own id has ended too, and the kernel has given out its id again.
        if (probe_->owner != 0 && (probe_->owner == id || has_ended(probe_->owner))) return probe_;
    }
    return nullptr;
}

Thread* ThreadPool::add() {
    auto* thread = static_cast<Thread*>(memory_.take(sizeof(Thread), Demand::kRequired).address);
    if (thread == nullptr || !thread->open(*channel_, memory_)) return nullptr;
    thread->next = first_;
    first_ = thread;
    ++count_;
    return thread;
}

// The owner may end at any moment, and its storage be unmapped. So the kernel reads it, in a futex
// operation that wakes no one and fails with EAGAIN if the word differs.
bool ThreadPool::is_in_use(const Thread& thread) const {
    if (thread.owner == 0)
        return std::atomic_ref(const_cast<Activity&>(thread.activity)) != Activity::kProgram;
    if (has_ended(thread.owner)) return false;
    const long result = system_call(SYS_futex, thread.owner_activity, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0,
                                    thread.owner_activity, static_cast<uint32_t>(Activity::kProgram));
    return result != 0 && result != -EFAULT;
}

// A thread marks itself busy and then reads the epoch, with no fence between, as that would slow every
// event. The barrier here stands in for that fence: after it a thread is either seen to be busy, or will
// see the new epoch before it touches its Thread.
bool ThreadPool::wait_until_unused(uint64_t nanoseconds) {
    // Waits for a claim that began while the channel was open.
    static_cast<void>(MutexLock(mutex_));
    if (!fence_all_threads()) return false;
    const timespec pause{0, 500'000};
    uint64_t pauses_left = nanoseconds / pause.tv_nsec;
    for (const Thread* thread = first_; thread != nullptr; thread = thread->next) {
        for (; is_in_use(*thread); --pauses_left) {
            if (pauses_left == 0) return false;
            // nanosleep would make the kernel forget a sleep that an attach has interrupted on this thread.
            const uint32_t never_woken = 0;
            system_call(SYS_futex, &never_woken, FUTEX_WAIT, 0, &pause);
        }
    }
    // Pairs with the end of a ReentrancyGuard, whose flag the kernel has read.
    std::atomic_thread_fence(std::memory_order_acquire);
    return true;
}

void ThreadPool::unmap_all() {
    first_ = nullptr;
    memory_.unmap_all();
    forget();
}

void ThreadPool::disown_all() {
    for (Thread* thread = first_; thread != nullptr; thread = thread->next) thread->ring.disown();
    first_ = nullptr;
    memory_.forget();
    forget();
}

void ThreadPool::forget() {
    channel_ = nullptr;
    count_ = 0;
    probe_ = nullptr;
}

}  // namespace memreel::recorder
