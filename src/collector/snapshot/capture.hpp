#pragma once

#include <functional>

#include "collector/snapshot/heap_scan.hpp"
#include "collector/snapshot/threads/stopped_threads.hpp"
#include "ring/snapshot_request.hpp"

namespace memreel::collector {

// The process to be read, and what only its recording knows.
struct CaptureSource {
    uint32_t pid = 0;
    const ring::SnapshotMailbox& mailbox;
    // The address of a SnapshotRequest whose thread waits, or 0.
    uint64_t request = 0;
    RestartedWaits& waits;
    // Takes all published records into the trace, and lists what is then live. Nothing calls the snapshot
    // off. It may be called again, and on another thread.
    std::function<std::optional<HeapLayout>()> drain_and_list;
};

struct Capture {
    std::unique_ptr<HeapScan> scan;  // null if it was called off
    std::string name;                // from the request
    Descriptor root;                 // the process's root folder
};

// Stops the process, reads its blocks and roots, and lets it go. A thread that waits in a request goes on
// waiting. Throws an Error that gives the reason.
Capture capture_heap(const CaptureSource& source);

}  // namespace memreel::collector
