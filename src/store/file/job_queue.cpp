#include "store/file/job_queue.hpp"

#include <utility>

#include "base/background.hpp"

namespace memreel::store {
namespace {

// About a second of the busiest program's trace.
constexpr size_t kMaxWaitingBytes = 32 << 20;
// So that countless tiny jobs are bounded too.
constexpr size_t kBytesPerJob = 256;

}  // namespace

JobQueue::~JobQueue() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return jobs_.empty(); });
}

void JobQueue::submit(Job job, size_t bytes, bool in_background) {
    std::unique_lock lock(mutex_);
    // The running job does not count, or a large snapshot would hold up all that follows it.
    changed_.wait(lock, [&] { return jobs_.empty() || bytes_ - jobs_.front().bytes < kMaxWaitingBytes; });
    throw_any_failure();
    jobs_.push_back({std::move(job), bytes + kBytesPerJob});
    bytes_ += jobs_.back().bytes;
    if (jobs_.size() > 1) return;
    lock.unlock();
    if (in_background && run_in_background([this] { run_all(); })) return;
    run_all();
    wait();
}

void JobQueue::run_all() {
    std::unique_lock lock(mutex_);
    while (!jobs_.empty()) {
        Job job = std::exchange(jobs_.front().job, nullptr);
        std::exception_ptr failure = failure_;
        lock.unlock();
        try {
            if (!failure) job();
        } catch (const std::exception&) {
            failure = std::current_exception();
        }
        job = nullptr;
        lock.lock();
        failure_ = std::move(failure);
        bytes_ -= jobs_.front().bytes;
        jobs_.pop_front();
        // With the lock held, since the destructor may be what waits.
        changed_.notify_all();
    }
}

void JobQueue::wait() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return jobs_.empty(); });
    throw_any_failure();
}

size_t JobQueue::bytes() {
    const std::lock_guard lock(mutex_);
    return bytes_;
}

void JobQueue::throw_any_failure() const {
    if (failure_) std::rethrow_exception(failure_);
}

}  // namespace memreel::store
