#pragma once

#include <string>
#include <vector>

#include "query/diff/diff.hpp"
#include "query/processes/process_diff.hpp"
#include "query/seek/progress.hpp"
#include "query/sites/suppressions.hpp"

namespace memreel::query {

struct UsageQuestion {
    std::string heap;
    FrameRules frames;
    bool no_children = false;
    bool strict = false;      // a child that cannot be recorded, such as a static one, is a gap too
    bool wants_lost = false;  // which takes a pass over each snapshot
    std::vector<Suppression> suppressions;
    bool each_process = false;  // a process is taken at its own peak, not at that of all together
    bool wants_resident = false;
};

// A sentence of memreel's about a text of the user's, such as a path. They are kept apart because each
// kind of output quotes the user's text in its own way.
struct Remark {
    std::string sentence;
    std::string subject;

    auto operator<=>(const Remark&) const = default;
};

// The anomalies of one kind and stack in one trace.
struct NamedAnomaly {
    std::string what;
    uint64_t count = 0;
    std::string function;  // empty without a stack
    std::string file;
    uint32_t line = 0;
    std::string trace;
};

// What budgets are about.
struct Figures {
    FunctionTotals peak, leaked, allocations;
    FunctionTotals lost;  // in the last snapshots, by the heads of the leaks; only if it was wanted
    FunctionTotals
        resident;  // the highest RSS of one process, which is of no function; only if it was wanted
};

struct ProcessUsage : Figures {
    ProcessLabel label;
};

// The figures of a process and all that it started.
struct Usage : Figures {
    std::string path;
    size_t traces = 0;
    std::vector<ProcessUsage> processes;  // the one at `path` first
    uint64_t runtime_bytes = 0;           // live at the end, but kept on purpose by libc or libstdc++
    std::vector<Suppression> suppressions;
    std::vector<Suppression> lost_suppressions;  // the same rules, with what they took from `lost`
    std::string heap_problem;                    // if none of the traces has the chosen heap
    std::vector<Remark> gaps;  // why the figures may be too low; with any, no check can pass
    std::vector<Remark> remarks;
    std::vector<NamedAnomaly> anomalies;
};

Usage usage_of(const store::Trace& first, const UsageQuestion& question, const Progress& progress = {});

}  // namespace memreel::query
