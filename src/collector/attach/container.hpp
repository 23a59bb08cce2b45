#pragma once

// Reaching into the network and mount namespaces of another process.

#include <cstdint>
#include <string>

#include "collector/attach/recorder_file.hpp"

namespace memreel::collector {

// A socket for SessionSocket that belongs to the process's network namespace, so that the process and its
// children can reach an abstract name that it is bound to.
Descriptor socket_in_network_of(uint32_t pid);

// Whether the process can open its own descriptors by a path.
bool has_proc_mounted(uint32_t pid);

// The recorder under a path for a process that has no /proc, and so cannot load it from memory. That is the
// installed one if the process can read it. Otherwise it is a copy in the process's /tmp, for as long as this
// object lives. If none is needed or none can be made, it is the installed one.
class ReachableRecorder {
public:
    ReachableRecorder(uint32_t pid, const std::string& installed, const RecorderFile& file);
    ReachableRecorder(const ReachableRecorder&) = delete;
    ReachableRecorder& operator=(const ReachableRecorder&) = delete;
    ~ReachableRecorder();

    const std::string& path() const { return path_; }

private:
    std::string path_;
    Descriptor folder_;  // of the copy
    std::string name_;
};

}  // namespace memreel::collector
