#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace memreel::collector {

struct Unrecordable {
    std::string message;   // names the program, and says what to do
    bool rejects_preload;  // its loader would complain of the recorder, or give up
};

// Why the recorder cannot get into the program at `path`, if it cannot. `launcher` is the process that runs
// it, or else an ancestor of that.
std::optional<Unrecordable> why_unrecordable(const std::string& path, uint32_t launcher);

// For a program whose launcher has found that it cannot reach the collector.
Unrecordable cut_off(const std::string& path);

}  // namespace memreel::collector
