// Acts on a running recording: see messages.hpp.
#pragma once

#include "collector/control/messages.hpp"

namespace memreel::collector {

// Which processes make a mark or take a snapshot.
enum class ControlReach : uint8_t {
    // A mark is for all, so that they can be compared at it. A snapshot pauses a process, so it is for all
    // only if the trace is the recording's first.
    kUsual,
    kOneProcess,  // the trace's own
};

// Sends a request to the recording that writes a trace, or the traces in a folder, and returns when queries
// see the result. Throws if it was done in no process, or failed in the trace's own.
ControlReply control_recording(const std::string& path, ControlRequest request,
                               ControlReach reach = ControlReach::kUsual);

// The same for one who knows Process::recording, and with no judgement of the outcomes. Nothing if no such
// recording answers. Inside the recording's process, neither the main thread nor a worker may call this.
std::optional<ControlReply> send_control(uint64_t recording, const ControlRequest& request);

}  // namespace memreel::collector
