#pragma once

#include <list>

#include "collector/image/image.hpp"

namespace memreel::collector {

// The images of a recording, and which process each is in.
class ProcessTree {
public:
    explicit ProcessTree(RecordingContext& context) : context_(context) {}

    // Starts to collect the image. Returns a descriptor that is readable once its process has ended,
    // unless the process already had an image, or is gone.
    std::optional<int> add(const Greeting& greeting, Descriptor connection);
    // `status` is that of wait(), if the collector was the parent.
    void process_ended(uint32_t pid, std::optional<int> status);
    void mark(const std::string& name);

    bool empty() const { return ancestors_.empty(); }
    std::vector<uint32_t> running() const;
    // Ends every image, and waits for their traces.
    std::vector<RecordedTrace> finish();

private:
    struct Running {
        Descriptor pidfd;
        std::unique_ptr<Image> image;
    };

    void retire(std::unique_ptr<Image> image, EndKind kind, uint32_t status);
    void keep_result(Image& image);

    RecordingContext& context_;
    std::map<uint32_t, Running> running_;
    std::vector<std::shared_ptr<Ancestor>> ancestors_;  // by image id, from 1
    std::list<std::unique_ptr<Image>> finishing_;
    std::vector<RecordedTrace> traces_;
};

}  // namespace memreel::collector
