#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace memreel::fuzz {

using Seeds = std::vector<std::string>;

// A parser under test. `run` may throw an Error. Any other exception, crash or hang is a finding.
struct Target {
    std::string_view name;
    void (*run)(std::string_view input);
    // Valid inputs, for which `run` throws nothing.
    Seeds (*seeds)();
};

std::span<const Target> targets();

// Fails with something other than an Error, and so is a finding.
void require(bool condition, const std::string& what);

// trace_targets.cpp
std::string sample_trace();
void require_sound(const std::string& trace);
void read_trace(std::string_view input);
Seeds trace_seeds();
void read_time(std::string_view input);

// chunk_target.cpp
void read_chunk(std::string_view input);
Seeds chunk_seeds();

// recorder_targets.cpp
void read_rings(std::string_view input);
Seeds ring_seeds();
void read_eh_frame(std::string_view input);
Seeds eh_frame_seeds();

}  // namespace memreel::fuzz
