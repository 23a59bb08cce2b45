#pragma once

// How much is resident in a process and the workers that it has forked. Their RSS cannot be added up, as each
// counts the pages that they share.

#include <optional>

#include "query/processes/processes.hpp"

namespace memreel::query {

// The most that only this image had, in any sample.
std::optional<uint64_t> peak_private_bytes(const ProcessImage& image);

struct CombinedResident {
    uint64_t bytes = 0;    // with the pages that a fork has shared counted once
    uint64_t rss_sum = 0;  // the highest, which may be at another time
    Ticks time = 0;
};

// The highest figure over all processes. Nothing unless the sharing of some forked child is known.
std::optional<CombinedResident> combined_resident(const ProcessFamily& family);

}  // namespace memreel::query
