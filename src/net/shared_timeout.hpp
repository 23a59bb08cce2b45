#pragma once

#include <atomic>
#include <chrono>

namespace memreel::net {

inline constexpr std::chrono::milliseconds kTimeout = std::chrono::seconds(10);

// How long the connections of one recording wait for their listener. They share it, so that a listener that
// has gone silent costs the program one full wait, and not one for each of its processes.
class SharedTimeout {
public:
    explicit SharedTimeout(std::chrono::milliseconds timeout = kTimeout) : timeout_(timeout) {}

    // It shrinks, also for waits that have begun, once the listener is known to be silent.
    std::chrono::milliseconds timeout() const { return is_silent_ ? timeout_ / 10 : timeout_; }
    // A silent listener is tried again only now and then.
    bool allows_connection() const { return !is_silent_ || now() >= next_try_.load(); }

    void ran_out() {
        next_try_ = now() + timeout_;
        is_silent_ = true;
    }
    void was_answered() { is_silent_ = false; }

private:
    using Instant = std::chrono::steady_clock::time_point;

    static Instant now() { return std::chrono::steady_clock::now(); }

    std::chrono::milliseconds timeout_;
    std::atomic<bool> is_silent_ = false;
    std::atomic<Instant> next_try_{};
};

}  // namespace memreel::net
