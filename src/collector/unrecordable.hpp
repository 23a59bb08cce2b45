#pragma once

#include <optional>
#include <string>

namespace memreel {

struct Obstacle {
    std::string message;   // names the program, and says what to do
    bool rejects_preload;  // its loader would complain of the recorder, or give up
};

// Why the recorder cannot get into the program at `path`, if it cannot.
std::optional<Obstacle> find_obstacle(const std::string& path);

}  // namespace memreel
