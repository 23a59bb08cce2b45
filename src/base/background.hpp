#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace memreel::inline base {

// Starts the work on another thread, and returns false if there is none to be had. The whole process shares
// these threads. One is started when none is idle, and ends after a second without work. The work must not
// throw.
bool run_in_background(std::function<void()> work);

// Work that is done once, by whichever thread gets to it first. So waiting for it never means waiting for a
// thread to wake up. Copies stand for the same work.
class BackgroundTask {
public:
    explicit BackgroundTask(std::function<void()> work);

    // Returns false if no other thread could be asked to do it.
    bool offer() const;
    bool is_done() const { return is_done_within({}); }
    bool is_done_within(std::chrono::microseconds patience) const;
    // Does the work, unless another thread has begun it. Throws what it threw.
    void wait() const;

private:
    struct State;
    friend void run_on_threads(size_t count, const std::function<void(size_t)>& work);

    std::shared_ptr<State> state_;
};

// Calls work(0) to work(count - 1), on as many threads if they can be had. The caller is one of them. All
// calls have ended when this returns, or throws what one threw.
void run_on_threads(size_t count, const std::function<void(size_t)>& work);

}  // namespace memreel::inline base
