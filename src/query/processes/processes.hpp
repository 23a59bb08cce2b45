#pragma once

// The traces of one recording, on one clock.

#include <optional>
#include <string>
#include <vector>

#include "query/seek/progress.hpp"
#include "store/trace.hpp"

namespace memreel::query {

// One residency sample, without the recorder's share.
struct SharedLevel {
    Ticks time = 0;  // on the recording's clock
    uint64_t private_bytes = 0;
    uint64_t shared_bytes = 0;
};

struct ProcessImage {
    std::string path;
    Process process;
    std::optional<Ending> ending;
    bool complete = false;
    // On the recording's clock, as process.start_ticks is. An image that is still running, or was when the
    // recording broke off, lasts as long as any other, however long ago its last event was.
    Ticks end_ticks = 0;
    uint64_t peak_bytes = 0;
    std::optional<uint64_t> peak_resident_bytes;
    bool running = false;              // it is being recorded now
    std::optional<size_t> parent;      // its position in the family
    size_t depth = 0;                  // in the tree; an exec stays at the depth of its process
    std::vector<SharedLevel> sharing;  // the samples that tell shared pages from private ones
    bool has_dropped_start = false;
    // Held only while the recording may replace the file, whose rows would then have other steps.
    std::shared_ptr<const store::Storage> held;

    std::shared_ptr<const store::Storage> open() const {
        return held != nullptr ? held : store::open_storage(path);
    }
};

struct ProcessFamily {
    // Each image comes before those that it started, and siblings are in order of time.
    std::vector<ProcessImage> images;
    std::vector<std::string> problems;  // with files that may belong to it
    uint64_t missing = 0;               // images that the recording is known to have, and no file does
};

// The trace and the others of its recording that lie in the same folder.
ProcessFamily family_of(const store::Trace& trace, const Progress& progress = {});

// The same without those that neither are the trace nor came from it by fork and exec.
ProcessFamily descendants_of(const store::Trace& trace, const Progress& progress = {});

// `2 traces of the recording are missing from this folder`
std::string describe_missing(const ProcessFamily& family);

// The first instant at which the heaps of all processes together held their most bytes.
struct CombinedPeak {
    struct Share {
        size_t image;
        uint64_t bytes;
        Step step;  // the image's rows up to the peak
    };

    uint64_t bytes = 0;
    Ticks time = 0;
    std::vector<Share> running;  // largest first
};
// With a `heap`, of the heaps of that name alone.
CombinedPeak combined_peak(const ProcessFamily& family, const Progress& progress = {},
                           const std::string& heap = {});

struct ProcessTree {
    ProcessFamily family;
    CombinedPeak peak;
    Ticks end_ticks = 0;  // of the image that ended last
};

ProcessTree process_tree_of(const store::Trace& trace, const Progress& progress = {});

// At most `limit` images, still in the order of the tree: those at its root, and then those with the highest
// peaks.
std::vector<const ProcessImage*> largest_images(const ProcessFamily& family, size_t limit);

}  // namespace memreel::query
