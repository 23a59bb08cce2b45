#pragma once

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace memreel::inline base {

// The processors that this process may run on, which in a container can be far fewer than the machine has.
unsigned usable_processors();

// Computes task(0), task(1) and so on, on several threads, and hands the results out in that order. The
// thread that waits for a result works too, so one processor needs no other thread. Tasks run only a little
// ahead of the results taken, which bounds their memory.
template <class Result>
class OrderedTasks {
public:
    OrderedTasks(size_t count, std::function<Result(size_t)> task, size_t threads = usable_processors())
        : count_(count), max_ahead_(threads + 2), task_(std::move(task)) {
        try {
            while (helpers_.size() + 1 < std::min(threads, count))
                helpers_.emplace_back([this](const std::stop_token& stop) { help(stop); });
        } catch (const std::system_error&) {
            // At a limit on threads, those that there are do all the work.
            return;
        }
    }

    bool done() const { return taken_ == count_; }

    // Throws what the task threw. It must not be called once done().
    Result next() {
        std::unique_lock lock(mutex_);
        while (can_start() && (started_.empty() || !is_ready(started_.front()))) run_one(lock);
        std::future<Result> result = std::move(started_.front());
        started_.pop_front();
        ++taken_;
        lock.unlock();
        has_room_.notify_one();
        return result.get();
    }

private:
    static bool is_ready(const std::future<Result>& result) {
        return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    }
    bool can_start() const { return taken_ + started_.size() < count_ && started_.size() < max_ahead_; }

    void run_one(std::unique_lock<std::mutex>& lock) {
        std::packaged_task<Result(size_t)> task(std::cref(task_));
        const size_t index = taken_ + started_.size();
        started_.push_back(task.get_future());
        lock.unlock();
        task(index);
        lock.lock();
    }

    void help(const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        while (has_room_.wait(lock, stop, [&] { return can_start(); }) && !stop.stop_requested())
            run_one(lock);
    }

    const size_t count_;
    const size_t max_ahead_;
    const std::function<Result(size_t)> task_;
    std::mutex mutex_;
    std::condition_variable_any has_room_;
    size_t taken_ = 0;
    std::deque<std::future<Result>> started_;
    std::vector<std::jthread> helpers_;  // last, so that they have ended before the rest goes
};

}  // namespace memreel::inline base
