#include "base/background.hpp"

#include <sys/resource.h>

#include <atomic>

#include "base/parallel.hpp"

namespace memreel::inline base {
namespace {

// Each thread keeps megabytes of buffers for its next work. So work goes to the thread that was busy last,
// and those that only a burst has needed stay idle, end, and free theirs.
class BackgroundThreads {
public:
    bool run(std::function<void()> work) {
        const std::lock_guard lock(mutex_);
        if (!idle_.empty()) {
            idle_.back()->work = std::move(work);
            // With the lock held, as the thread may otherwise end first.
            idle_.back()->has_work.notify_one();
            idle_.pop_back();
            return true;
        }
        if (threads_ >= max_threads_) return false;
        try {
            std::thread(&BackgroundThreads::serve, this, std::move(work)).detach();
        } catch (const std::system_error&) {
            return false;
        }
        ++threads_;
        return true;
    }

private:
    static constexpr std::chrono::seconds kIdleLifetime{1};

    struct Helper {
        std::function<void()> work;
        std::condition_variable has_work;
    };

    // More than the processors, as some wait for a disk. Threads count against the limit on processes, which
    // a recorded program shares, so these take only a small part of a low one.
    static size_t choose_max_threads() {
        rlimit processes{};
        getrlimit(RLIMIT_NPROC, &processes);
        return std::min<size_t>(processes.rlim_cur / 32, 2 * usable_processors() + 4);
    }

    void serve(std::function<void()> first) {
        Helper helper{std::move(first)};
        std::unique_lock lock(mutex_, std::defer_lock);
        while (true) {
            std::exchange(helper.work, nullptr)();
            lock.lock();
            idle_.push_back(&helper);
            if (!helper.has_work.wait_for(lock, kIdleLifetime, [&] { return helper.work != nullptr; })) break;
            lock.unlock();
        }
        std::erase(idle_, &helper);
        --threads_;
    }

    const size_t max_threads_ = choose_max_threads();
    std::mutex mutex_;
    std::vector<Helper*> idle_;  // the last has been idle for the shortest time
    size_t threads_ = 0;
};

}  // namespace

bool run_in_background(std::function<void()> work) {
    // Never destroyed, so that the process can exit without waiting for idle threads.
    static auto* const threads = new BackgroundThreads;
    return threads->run(std::move(work));
}

struct BackgroundTask::State {
    std::function<void()> work;
    std::atomic<bool> is_claimed = false;
    std::promise<void> promise;
    std::shared_future<void> result = promise.get_future();

    void run_unless_claimed() {
        if (is_claimed.exchange(true)) return;
        try {
            std::exchange(work, nullptr)();
            promise.set_value();
        } catch (...) {
            promise.set_exception(std::current_exception());
        }
    }
};

BackgroundTask::BackgroundTask(std::function<void()> work) : state_(std::make_shared<State>()) {
    state_->work = std::move(work);
}

bool BackgroundTask::offer() const {
    return run_in_background([state = state_] { state->run_unless_claimed(); });
}

bool BackgroundTask::is_done_within(std::chrono::microseconds patience) const {
    return state_->result.wait_for(patience) == std::future_status::ready;
}

void BackgroundTask::wait() const {
    state_->run_unless_claimed();
    state_->result.get();
}

void run_on_threads(size_t count, const std::function<void(size_t)>& work) {
    std::vector<BackgroundTask> tasks;
    tasks.reserve(count);
    for (size_t index = 0; index < count; ++index) tasks.emplace_back([&work, index] { work(index); });
    for (size_t index = 1; index < count; ++index) tasks[index].offer();
    for (const BackgroundTask& task : tasks) task.state_->run_unless_claimed();
    for (const BackgroundTask& task : tasks) task.state_->result.wait();
    for (const BackgroundTask& task : tasks) task.wait();
}

}  // namespace memreel::inline base
