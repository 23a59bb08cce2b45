#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "base/file.hpp"
#include "collector/image/lineage.hpp"

namespace memreel::collector {

class NetworkSockets;
class ProcessTree;

// Which program a process runs, and whether its environment loads the recorder. Nothing if the process is
// gone, is in the middle of exec, or is closed to the collector.
std::optional<UnrecordedProcess> inspect_program(uint32_t pid);

// Finds strays: descendants of the program that never greet the collector. A launcher that makes its own
// system calls, as Go's does, runs none of the recorder's hooks, so the child loses the recorder with its
// environment and nothing announces it.
//
// The kernel gives out pids in order, and /proc/loadavg shows the last. So a look costs one read while
// nothing starts, and otherwise a system call for each new pid. ChildCaveats notices children that end
// between looks.
class StrayFinder {
public:
    static constexpr std::chrono::milliseconds kPeriod{50};

    // It looks at the processes that start after `program` or, without one, from now on.
    StrayFinder(ProcessTree& tree, const NetworkSockets& networks, std::optional<uint32_t> program);

    // Reports each stray to the tree, once. It does nothing if the last look was less than kPeriod ago.
    void look();

private:
    uint32_t latest_pid() const;
    void consider(uint32_t pid);
    bool settle(uint32_t pid);

    ProcessTree& tree_;
    const NetworkSockets& networks_;
    Descriptor load_;
    uint32_t last_pid_;
    std::chrono::steady_clock::time_point next_look_ = std::chrono::steady_clock::now() + kPeriod;
    // Descendants that have not run a program yet, with the number of looks since each was found.
    std::map<uint32_t, uint64_t> undecided_;
};

}  // namespace memreel::collector
