#pragma once

#include <optional>
#include <string>

#include "ring/record.hpp"

namespace memreel::collector {

struct Unrecordable {
    std::string message;   // names the program, and says what to do
    bool rejects_preload;  // its loader would complain of the recorder, or give up
};

// Why the recorder cannot get into the program at `path`, if it cannot.
std::optional<Unrecordable> why_unrecordable(const std::string& path);

// Puts in words what the process that ran the program has found.
Unrecordable explain_skip(const std::string& path, ring::SkipReason skip_reason, const std::string& recorder);

}  // namespace memreel::collector
