#pragma once

#include <optional>
#include <string>

#include "ring/record.hpp"

namespace memreel {

struct Obstacle {
    std::string message;   // names the program, and says what to do
    bool rejects_preload;  // its loader would complain of the recorder, or give up
};

// Why the recorder cannot get into the program at `path`, if it cannot.
std::optional<Obstacle> find_obstacle(const std::string& path);

// Puts in words what the process that ran the program has found.
Obstacle obstacle_of(const std::string& path, ring::Hindrance hindrance, const std::string& recorder);

}  // namespace memreel
