#pragma once

#include <cstdint>
#include <functional>

#include "base/error.hpp"

namespace memreel::query {

// Told how far a long scan has come, from 0 to 1. It returns false to cancel, and may be empty.
using Progress = std::function<bool(double fraction)>;

class Cancelled : public Error {
public:
    Cancelled() : Error("the query was cancelled") {}
};

inline void report_progress(const Progress& progress, uint64_t done, uint64_t total) {
    if (progress && !progress(total == 0 ? 1 : static_cast<double>(done) / static_cast<double>(total))) {
        throw Cancelled();
    }
}

}  // namespace memreel::query
