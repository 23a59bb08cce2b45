#pragma once

#include <deque>
#include <future>
#include <map>
#include <memory>
#include <optional>

#include "collector/image/lineage.hpp"
#include "collector/launch/handshake.hpp"
#include "collector/recording_context.hpp"

namespace memreel::collector {

class Image;

// The images of a recording, and which process each is in. It is for the main thread only.
//
// A running process costs two descriptors, a pidfd and its trace, and the first few cost three more in /proc.
// One that would leave too few for the collector's own work is refused, and runs on unrecorded.
class ProcessTree {
public:
    // If the program that was launched cannot be recorded, the first trace of its descendants says so.
    ProcessTree(RecordingContext& context, std::optional<std::string> unrecordable_program);
    ProcessTree(const ProcessTree&) = delete;
    ProcessTree& operator=(const ProcessTree&) = delete;
    ~ProcessTree() { finish(); }

    // Starts to record the image, or refuses it and reports that. Returns a descriptor that is readable once
    // its process has ended, unless the process already had an image.
    std::optional<int> add(const Greeting& greeting, int connection);
    // The final count of ProcessStatus::child_faults, if the image needs it. Call it before reaping.
    uint64_t child_faults_of(uint32_t pid) const;
    // `status` is that of wait(), if the collector was the parent.
    void process_ended(uint32_t pid, std::optional<int> status, uint64_t child_faults = 0);
    void mark(const std::string& name);
    RecordingContext& context() { return context_; }
    ControlServer& control() { return context_.control; }
    // Hands the request to the images that it is for.
    void post(const std::shared_ptr<PendingRequest>& request);

    // The process has a child that is not recorded, or not yet.
    void note_child_of(uint32_t pid);
    // Has the process named in its parent's trace or, if that is not recorded, in the oldest running image's.
    void report(const UnrecordedProcess& process, uint32_t parent_pid);

    bool is_running(uint32_t pid) const { return running_.contains(pid); }
    std::vector<uint32_t> running() const;
    struct RunningImage {
        uint32_t pid = 0;
        std::shared_ptr<Image> image;
    };
    // The oldest first.
    std::vector<RunningImage> running_images() const;
    // Ready once the first image has been added.
    std::shared_future<std::shared_ptr<Image>> first_image() { return first_image_.get_future(); }
    // Whether any trace is still being written.
    bool is_recording() const { return context_.pool.size() != 0; }
    // Ends every image, and waits for their traces.
    void finish();

private:
    struct Running {
        Descriptor pidfd;
        std::shared_ptr<Image> image;
        Lineage* lineage = nullptr;
    };

    Lineage* lineage_of(uint32_t pid) const;
    Descriptor watch(uint32_t pid) const;
    void start_image(Running& process, const Greeting& greeting, uint32_t parent_pid, int connection);

    RecordingContext& context_;
    std::optional<std::string> unrecordable_program_;
    size_t max_descriptors_;
    std::map<uint32_t, Running> running_;
    std::promise<std::shared_ptr<Image>> first_image_;
    std::deque<Lineage> lineages_;  // by image id, from 1
};

}  // namespace memreel::collector
