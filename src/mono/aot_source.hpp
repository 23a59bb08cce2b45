#pragma once

#include "mono/aot_profile.hpp"

namespace memreel::aot {

inline constexpr size_t kMaxProfileBytes = 256 << 20;

// The file may be a pipe.
Profile load(const std::string& path);
// Asks a process on 127.0.0.1 that runs with `--profile=aot:port=N` for its profile so far.
Profile fetch(uint16_t port);

}  // namespace memreel::aot
