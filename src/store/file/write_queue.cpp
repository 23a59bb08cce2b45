#include "store/file/write_queue.hpp"

namespace memreel::store {

class WriteQueue::QueuedSink final : public Sink {
public:
    explicit QueuedSink(WriteQueue& queue) : queue_(queue), sink_(*queue.sink_) {}

    void write_at(uint64_t offset, std::string_view bytes) override {
        if (queue_.is_in_background_) {
            return queue_.writes_.submit(
                [&sink = sink_, offset, copy = std::string(bytes)] { sink.write_at(offset, copy); },
                bytes.size(), true);
        }
        const auto began = std::chrono::steady_clock::now();
        sink_.write_at(offset, bytes);
        if (queue_.avoids_slow_sink_ && std::chrono::steady_clock::now() - began > kSlowWrite)
            queue_.go_to_background();
    }
    void truncate(uint64_t size) override {
        queue_.writes_.submit([&sink = sink_, size] { sink.truncate(size); }, 0, queue_.is_in_background_);
    }
    void confirm() override {
        queue_.writes_.wait();
        sink_.confirm();
    }

private:
    static constexpr std::chrono::milliseconds kSlowWrite{2};

    WriteQueue& queue_;
    Sink& sink_;
};

WriteQueue::WriteQueue(std::unique_ptr<Sink> sink, bool avoids_slow_sink)
    : sink_(std::move(sink)),
      avoids_slow_sink_(avoids_slow_sink),
      file_(std::make_unique<QueuedSink>(*this)) {}

void WriteQueue::submit(Job job, size_t bytes, Effort effort) {
    sections_.submit(
        [this, job = std::move(job)] {
            job(file_);
            size_ = file_.size();
        },
        bytes, is_in_background_ && effort == Effort::kSlow);
}

void WriteQueue::after_writes(std::function<void()> action) {
    sections_.submit(
        [this, action = std::move(action)]() mutable {
            writes_.submit(std::move(action), 0, is_in_background_);
        },
        0, false);
}

uint64_t WriteQueue::size() {
    sections_.wait();
    return size_;
}

uint64_t WriteQueue::size_at_most() {
    // In this order, so that a job that ends in between counts twice rather than not at all.
    const uint64_t coming = sections_.bytes();
    return coming + size_;
}

void WriteQueue::wait_until_written() {
    sections_.wait();
    writes_.wait();
}

std::future<void> WriteQueue::when_written() {
    auto written = std::make_shared<std::promise<void>>();
    std::future<void> result = written->get_future();
    after_writes([written = std::move(written)] { written->set_value(); });
    return result;
}

}  // namespace memreel::store
