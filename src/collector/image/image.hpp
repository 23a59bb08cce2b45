#pragma once

#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "collector/image/image_recording.hpp"
#include "collector/launch/handshake.hpp"

namespace memreel::collector {

// One process image, from its greeting to its finished trace. It is a task of the WorkerPool:
//
//   the main thread     reads /proc while the process waits, and hands it its rings
//   its first turns     wait for the parent's trace and fork point, and then open the trace
//   its later turns     record, until end() is called, the trace is full or the recorder leaves
//   its last turns      wait for symbols, and finish the file
class Image final : public WorkerPool::Task {
public:
    struct Origin {
        Greeting greeting;
        uint32_t parent_pid = 0;
        StartKind start{};
        bool keeps_proc_open = true;  // see PageScanner::close
    };

    Image(RecordingContext& context, Lineage& lineage, const Origin& origin, int connection);
    Image(const Image&) = delete;
    Image& operator=(const Image&) = delete;
    ~Image() override;

    // These are for the main thread.
    void mark(std::string name);
    void post(std::shared_ptr<PendingRequest> request);
    // Only the first call counts. `child_faults` is the last count of ProcessStatus, or 0 if it is not known.
    void end(EndKind kind, uint32_t status = 0, uint64_t child_faults = 0);

    // These are for any thread.
    // Has the next turn begin with `work`. The result holds what that throws, or a future_error if there is
    // no such turn.
    std::future<void> call(std::function<void(ImageRecording&)> work);
    // The image of a process that is being attached to does nothing but such calls until this one, as the
    // process is stopped meanwhile.
    void resume();
    // resume() opens it too.
    void set_gate(ring::Gate gate) const { rings_.set_gate(gate); }
    // Ends the trace with what has been recorded up to now.
    void detach() const { rings_.detach(); }

    std::optional<WorkerPool::Instant> take_turn() override;
    bool has_rung() const override { return rings_.has_rung(); }
    bool has_news() const override;

private:
    // What the main thread has left for the next turn.
    struct Mail {
        std::vector<std::string> marks;
        std::optional<Ending> ending;
        uint64_t child_faults = 0;
        std::vector<std::shared_ptr<PendingRequest>> requests;
    };

    std::optional<WorkerPool::Instant> advance();
    bool open_trace();
    bool run_calls();
    std::optional<WorkerPool::Instant> record();
    void check_for_hidden_exec();
    void give_up(const std::string& cause);
    void keep_result(const std::string& failure);

    RecordingContext& context_;
    Lineage& lineage_;
    ring::Hello hello_;
    Clock::Instant start_ = std::chrono::steady_clock::now();
    Clock clock_;
    SharedRings rings_;
    RecordedTrace result_;

    std::mutex mutex_;
    Mail mail_;
    std::vector<std::packaged_task<void(ImageRecording&)>> calls_;
    bool is_held_ = false;
    bool has_last_turn_ended_ = false;

    std::optional<ImageRecording::Access> access_;  // until the trace is open
    std::unique_ptr<ingest::Ingest> ingest_;
    std::unique_ptr<ImageRecording> recording_;
    ImageRequests requests_{result_};
    std::optional<ring::Word> ticket_;  // as the last turn began, while records are still wanted
    std::optional<Ending> ending_;      // once the last record is read
    bool knows_next_program_ = false;
};

}  // namespace memreel::collector
