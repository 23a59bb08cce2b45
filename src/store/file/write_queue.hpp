#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "store/file/section_writer.hpp"

namespace memreel::store {

// Runs the jobs that compress and write sections, in order. For a busy trace they run on a thread of their
// own, so that the caller can go on taking events. After a job has failed no other runs, and every call
// throws that failure.
class WriteQueue {
public:
    using Job = std::function<void(SectionFile&)>;

    explicit WriteQueue(std::unique_ptr<Sink> sink) : file_(std::move(sink)) {}
    ~WriteQueue();

    // Blocks while too many jobs wait, which bounds memory.
    void submit(Job job);
    // Starts the thread. Until this is called jobs run inside submit(), so that a short trace costs no
    // thread.
    void go_to_background();
    // Waits for all jobs, and ends the thread.
    void go_to_foreground();
    // Waits for all jobs. The caller may then use the file until the next submit().
    SectionFile& drained();

private:
    void work();
    void run(const Job& job, std::unique_lock<std::mutex>& lock);

    SectionFile file_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Job> jobs_;
    std::exception_ptr failure_;
    bool closing_ = false;
    std::thread thread_;
};

}  // namespace memreel::store
