#pragma once

#include <string>

#include "base/file.hpp"
#include "model/range_map.hpp"

namespace memreel::collector {

// The names that a runtime gives its generated code, in a file of lines `START SIZE NAME`.
class PerfMap {
public:
    // Takes any piece of the file. A later line overrides an earlier one; a bad one is skipped.
    void append(std::string_view text);
    const std::string* name_at(uint64_t address) const;

private:
    void add_line(std::string_view line);

    std::string partial_line_;
    RangeMap<std::string> names_;
};

// Follows /tmp/perf-PID.map as it grows. In a container, both the folder and the id are the container's.
class PerfMapFile {
public:
    // The process should still be running. The file may be written later, even as the process exits.
    explicit PerfMapFile(uint32_t pid);

    const std::string* name_at(uint64_t address);
    // Starts again at the beginning of the file, which the JVM writes anew each time.
    void rewind() { file_ = {}; }

private:
    void open();

    uint32_t inner_pid_;
    time_t started_;
    Descriptor own_folder_;  // the process's /tmp, unless that is the collector's too
    Descriptor file_;
    PerfMap map_;
};

}  // namespace memreel::collector
