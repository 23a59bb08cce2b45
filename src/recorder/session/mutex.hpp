#pragma once

#include <atomic>

#include "recorder/system.hpp"

namespace memreel::recorder {

// The recorder's only kind of lock, for rare work such as mapping memory. Zeroed is unlocked.
//
// Waiters sleep, so that a crowd of them cannot keep the holder off the processor.
class Mutex {
    friend class MutexLock;

    enum : uint32_t { kFree, kHeld, kHeldWithWaiters };

    std::atomic<uint32_t> state_;
};

// Holds a Mutex with all signals blocked. A handler can therefore neither ask for the lock again nor
// suspend the holder, as that of a garbage collector would.
class MutexLock {
public:
    explicit MutexLock(Mutex& mutex) : state_(mutex.state_) {
        uint32_t free = Mutex::kFree;
        // Both acquires pair with the release in the destructor.
        if (state_.compare_exchange_strong(free, Mutex::kHeld, std::memory_order_acquire)) return;
        // With a timeout, as a sandbox may forbid the holder to wake anyone.
        const timespec look_again{1, 0};
        while (state_.exchange(Mutex::kHeldWithWaiters, std::memory_order_acquire) != Mutex::kFree)
            system_call(SYS_futex, &state_, FUTEX_WAIT, Mutex::kHeldWithWaiters, &look_again);
    }
    MutexLock(const MutexLock&) = delete;
    ~MutexLock() {
        if (state_.exchange(Mutex::kFree, std::memory_order_release) == Mutex::kHeldWithWaiters)
            system_call(SYS_futex, &state_, FUTEX_WAKE, 1);
    }

private:
    SignalsBlocked blocked_;
    std::atomic<uint32_t>& state_;
};

}  // namespace memreel::recorder
