#pragma once

#include <atomic>
#include <future>

#include "store/file/job_queue.hpp"
#include "store/file/section_writer.hpp"

namespace memreel::store {

// Takes the sections of a trace to its sink, in order, without making the caller wait. There are two queues:
//
//   submit --> sections: compress, lay out, checksum --> writes: the disk or the network --> sink
//
// So the size of the file is known without waiting for a slow disk. A short trace needs no thread for either:
// until go_to_background(), the caller does all the work. After a job has failed no other runs, and later
// calls throw that failure.
class WriteQueue {
public:
    using Job = std::function<void(SectionFile&)>;
    // A quick job is not worth waking a thread.
    enum class Effort : uint8_t { kQuick, kSlow };

    // With `avoids_slow_sink`, it goes to the background by itself once a write has been slow.
    WriteQueue(std::unique_ptr<Sink> sink, bool avoids_slow_sink);

    // `bytes` is what the job adds to the file. size_at_most() is right if it is never too low. This blocks
    // while too much is waiting, which bounds memory.
    void submit(Job job, size_t bytes, Effort effort);
    // Runs the action when all that came before has been written, and before anything later is.
    void after_writes(std::function<void()> action);

    void go_to_background() { is_in_background_ = true; }
    bool is_in_background() const { return is_in_background_; }

    // The size of the file with all that was submitted. Only the first waits, and not for the sink.
    uint64_t size();
    uint64_t size_at_most();

    void wait_until_written();
    // The result is ready once all that was submitted so far has been written, or never will be.
    std::future<void> when_written();

private:
    class QueuedSink;

    std::unique_ptr<Sink> sink_;
    bool avoids_slow_sink_;
    std::atomic<bool> is_in_background_ = false;
    std::atomic<uint64_t> size_ = sizeof(FileHeader);
    // Each of these feeds the one above it, and so must be destroyed before it.
    JobQueue writes_;
    SectionFile file_;
    JobQueue sections_;
};

}  // namespace memreel::store
