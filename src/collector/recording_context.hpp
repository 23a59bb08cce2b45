#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "collector/allocators/allocator_finder.hpp"
#include "collector/code/executables.hpp"
#include "collector/code/symbolizer.hpp"
#include "collector/control/server.hpp"
#include "collector/image/lineage.hpp"
#include "collector/image/worker_pool.hpp"
#include "collector/record.hpp"
#include "collector/rings/clock.hpp"
#include "collector/rings/doorbell.hpp"
#include "collector/snapshot/symbol_cache.hpp"

namespace memreel::collector {

// What the images of one recording share. Any thread may call it.
class RecordingContext {
public:
    RecordingContext(const RecordOptions& record_options, Destination& trace_destination,
                     const std::string& recorder_path);

    // With what is the same for every image.
    Process new_process(Clock::Instant begins) const;
    // Whether the image was running before the recording began.
    bool is_attached(const Process& process) const {
        return options.attach_pid && process.start == StartKind::kLaunch;
    }
    // Why the program cannot be recorded, or empty.
    std::string why_not_recorded(const std::string& path, ring::SkipReason skip_reason);
    // Tells the user, unless it has been said before or too much else has.
    void warn_once(const std::string& text);

    // Has the process named in the trace of `relative`, or of its nearest ancestor that is still recorded.
    void report(const UnrecordedProcess& process, Lineage* relative);
    // The sentences for those that no trace could take.
    std::set<std::string> take_unreported();

    void add_trace(RecordedTrace trace);
    std::vector<RecordedTrace> take_traces();

    const RecordOptions& options;
    Destination& destination;
    const std::string recorder;       // as the loader knows it
    const std::string recorder_file;  // as the kernel does
    const ring::Options ring_options;
    const uint64_t id;
    const Clock::Instant start = std::chrono::steady_clock::now();
    std::atomic<uint64_t> images = 0;  // that have begun
    ControlServer control{id};         // for the main thread
    Doorbell doorbell;
    WorkerPool pool{doorbell};
    Executables executables;
    AllocatorFinder allocators{options.pools};
    DataSymbolCache data_symbols;
    Symbolizer symbolizer;  // after the pool, as its thread wakes images

private:
    std::mutex mutex_;
    std::map<std::pair<std::string, ring::SkipReason>, std::string> unrecordable_;
    std::set<std::string> warnings_;
    std::set<std::string> unreported_;
    std::vector<RecordedTrace> traces_;
};

}  // namespace memreel::collector
