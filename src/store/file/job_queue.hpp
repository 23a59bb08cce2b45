#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>

namespace memreel::store {

// Runs jobs one at a time, in order. It has a thread only while it has jobs. After a job has failed no other
// runs, and every call that waits or submits throws that failure.
class JobQueue {
public:
    using Job = std::function<void()>;

    JobQueue() = default;
    JobQueue(const JobQueue&) = delete;
    JobQueue& operator=(const JobQueue&) = delete;
    ~JobQueue();

    // Without `in_background`, the caller runs the job itself if no other is ahead of it. `bytes` is the size
    // of what the job holds. This blocks while the waiting jobs hold too much.
    void submit(Job job, size_t bytes, bool in_background);
    // Waits for all jobs.
    void wait();
    // Of the jobs that have not finished.
    size_t bytes();

private:
    struct Entry {
        Job job;
        size_t bytes;
    };

    void run_all();
    void throw_any_failure() const;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Entry> jobs_;  // the first is running, or about to
    size_t bytes_ = 0;
    std::exception_ptr failure_;
};

}  // namespace memreel::store
