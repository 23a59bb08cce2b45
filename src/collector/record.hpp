#pragma once

// What `memreel record` does, without its command line.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collector/allocators/pool_spec.hpp"
#include "collector/snapshot/snapshot_options.hpp"
#include "model/process.hpp"
#include "store/file/sink.hpp"
#include "store/latest/keep_options.hpp"

namespace memreel::collector {

// Where the traces of a recording go. Called from several threads.
class Destination {
public:
    struct Output {
        std::string name;  // for the user
        std::unique_ptr<store::Sink> sink;
    };

    virtual ~Destination() = default;
    // The program has been started, so what an earlier recording left may go.
    virtual void begin() {}
    // `process.start` is kLaunch for exactly one trace.
    virtual Output open(const Process& process) = 0;
};

struct RecordOptions {
    std::vector<std::string> command;
    bool free_stacks = false;
    bool follow_children = true;
    bool mono = true;
    bool python = true;
    bool check_python = false;
    bool check_unwinder = false;
    std::optional<int> mark_signal;
    uint64_t sample_gap = 0;  // mean bytes between samples; 0 to record every block
    std::optional<uint64_t> sample_seed;
    std::optional<uint64_t> max_bytes;  // of each trace
    store::KeepLimits keep;  // of each trace, which must then be a file; the time is in microseconds
    SnapshotOptions snapshots;
    std::vector<PoolSpec> pools;
    // A running process to record in place of `command`, and for how long; by default until a signal.
    std::optional<uint32_t> attach_pid;
    std::optional<std::chrono::microseconds> attach_for;
    bool ignore_seccomp = false;  // attach although its filters cannot be read
    // For what the user should know at once. Called from several threads.
    std::function<void(const std::string&)> warn;
};

struct RecordedTrace {
    std::string name;
    Process process;
    uint64_t peak_bytes = 0;
    std::optional<uint64_t> peak_resident_bytes;
    uint64_t events = 0;
    uint64_t trace_bytes = 0;
    bool complete = false;
    bool has_failed = false;  // an error ended it early, such as a full disk
    uint64_t stacks_compared = 0;
    uint64_t stacks_different = 0;
    uint64_t python_stacks_compared = 0;
    uint64_t python_stacks_different = 0;
};

struct RecordResult {
    int exit_status = 0;  // as a shell would give it
    std::vector<RecordedTrace> traces;
    bool lacks_pool = false;  // one of RecordOptions::pools could not be recorded
};

// Runs the program, and returns when it and its descendants have ended, or attaches to one and returns when
// it has detached. It takes over the signals and descriptors of the calling process, which must have one
// thread.
RecordResult record(const RecordOptions& options,
                    const std::function<std::unique_ptr<Destination>()>& open_destination);

}  // namespace memreel::collector
