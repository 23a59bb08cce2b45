#pragma once

// Attaching to one process, and detaching from one. Both stop its threads with ptrace, so call them on a
// thread other than the main one, which must meanwhile admit images. docs/architecture.md has the steps.

#include <future>
#include <memory>
#include <string>

#include "collector/attach/recorder_file.hpp"
#include "collector/image/image.hpp"

namespace memreel::collector {

struct AttachPlan {
    const RecordOptions& options;
    const RecorderFile& file;
    AllocatorFinder& allocators;
    std::string recorder_path;                         // as the process sees it
    std::string session;                               // the value of MEMREEL_SESSION
    std::shared_future<std::shared_ptr<Image>> image;  // once it has connected
};

// Makes `options.attach_pid` load the recorder and connect, and binds the hooks. Throws an Error that gives
// the cause. If the process has connected by then, it must still be detached from.
void attach_to_process(const AttachPlan& plan);

// Ends the image, takes the patches out, and has the recorder give its memory back. Returns the seconds for
// which that paused the process. It warns of what it has to leave behind, and does not throw.
double detach_from_process(uint32_t pid, Image& image, const RecordOptions& options,
                           const RecorderFile& file);

}  // namespace memreel::collector
