#include "store/file/write_queue.hpp"

#include <atomic>
#include <system_error>

namespace memreel::store {
namespace {

constexpr size_t kMaxWaitingJobs = 32;

// More threads than processors would compress no faster, and the program shares the limit on them.
std::atomic<unsigned> background_threads = 0;

}  // namespace

WriteQueue::~WriteQueue() { go_to_foreground(); }

void WriteQueue::go_to_foreground() {
    if (!thread_.joinable()) return;
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    changed_.notify_all();
    thread_.join();
    closing_ = false;
    --background_threads;
}

void WriteQueue::submit(Job job) {
    std::unique_lock lock(mutex_);
    if (thread_.joinable()) {
        changed_.wait(lock, [&] { return jobs_.size() < kMaxWaitingJobs; });
        jobs_.push_back(std::move(job));
        changed_.notify_all();
    } else {
        run(job, lock);
    }
    if (failure_) std::rethrow_exception(failure_);
}

void WriteQueue::go_to_background() {
    static const unsigned kProcessors = std::thread::hardware_concurrency();
    if (thread_.joinable() || background_threads >= kProcessors) return;
    try {
        thread_ = std::thread([this] { work(); });
        ++background_threads;
    } catch (const std::system_error&) {
        // At the limit on processes, jobs go on running in the caller's thread.
    }
}

SectionFile& WriteQueue::drained() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return jobs_.empty(); });
    if (failure_) std::rethrow_exception(failure_);
    return file_;
}

void WriteQueue::work() {
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [&] { return !jobs_.empty() || closing_; });
        if (jobs_.empty()) return;
        run(jobs_.front(), lock);
        jobs_.pop_front();
        changed_.notify_all();
    }
}

void WriteQueue::run(const Job& job, std::unique_lock<std::mutex>& lock) {
    if (failure_) return;
    std::exception_ptr failure;
    lock.unlock();
    try {
        job(file_);
    } catch (const std::exception&) {
        failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
}

}  // namespace memreel::store
