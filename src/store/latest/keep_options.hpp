#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "model/ids.hpp"

namespace memreel::store {

// How much of a run to keep. With both limits, the tighter one holds.
struct KeepLimits {
    std::optional<Ticks> time;
    std::optional<uint64_t> bytes;

    bool any() const { return time || bytes; }
};

struct KeepOptions {
    KeepLimits limits;
    std::string path;  // of the trace, which is replaced again and again
    std::function<void(const std::string&)> warn;
};

}  // namespace memreel::store
