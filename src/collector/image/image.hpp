#pragma once

#include <future>
#include <thread>

#include "collector/image/fork_points.hpp"
#include "collector/launch/handshake.hpp"
#include "collector/recording_context.hpp"
#include "collector/rings/shared_rings.hpp"

namespace memreel::collector {

class ImageRecording;

// What later images need of an earlier one.
struct Ancestor {
    explicit Ancestor(uint64_t id) : image(id) {}

    uint64_t image;
    std::atomic<uint64_t> children = 0;
    std::promise<std::string> name_promise;
    std::shared_future<std::string> trace_name = name_promise.get_future();  // empty if it has no trace
    ForkPoints fork_points;
};

// Collects one process image, on a thread of its own.
class Image {
public:
    struct Origin {
        uint64_t id = 0;
        Greeting greeting;
        Descriptor connection;
        uint32_t parent_pid = 0;
        StartKind start{};
        std::shared_ptr<Ancestor> ancestor;  // null if none was recorded
    };

    Image(RecordingContext& context, Origin origin);
    Image(const Image&) = delete;
    Image& operator=(const Image&) = delete;
    ~Image();

    const std::shared_ptr<Ancestor>& as_ancestor() const { return as_ancestor_; }

    void mark(std::string name);
    // Only the first call counts.
    void end(EndKind kind, uint32_t status = 0);

    bool finished() const { return finished_; }
    // Waits. Nothing if no trace could be started.
    std::optional<RecordedTrace> result();

private:
    void run();
    void collect();
    std::optional<ForkPoint> link_to_ancestor(Process& process);
    Ending follow(ImageRecording& recording);

    RecordingContext& context_;
    Origin origin_;
    Clock::Instant start_ = std::chrono::steady_clock::now();
    SharedRings rings_;
    std::shared_ptr<Ancestor> as_ancestor_;

    std::mutex mutex_;
    std::vector<std::string> marks_;
    std::optional<Ending> ending_;

    std::optional<RecordedTrace> result_;
    std::atomic<bool> finished_ = false;
    std::thread thread_;
};

}  // namespace memreel::collector
