#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace memreel::symbols {

enum class ToolResult : uint8_t { kSucceeded, kFailed, kMissing, kAbandoned };

// Runs a program from the PATH, with `settings` (NAME=VALUE) in front of the environment, and passes each
// line of its output and errors to `take_line`. It asks `goes_on` several times a second, and ends the
// program if that returns false.
ToolResult run_tool(
    std::vector<std::string> command, std::vector<std::string> settings,
    const std::function<void(const std::string&)>& take_line,
    const std::function<bool()>& goes_on = [] { return true; });

}  // namespace memreel::symbols
