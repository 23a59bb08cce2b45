#pragma once

#include <optional>
#include <string>

#include "query/address/address_history.hpp"

namespace memreel::query {

// One page of an address's history, for someone who looks at one moment.
struct NearbyQuestion {
    std::string at = "peak";
    // Whose peak `peak` means. All heaps are searched, as the user cannot know whose address it is. The
    // address space is searched instead if it is named here, or if no heap ever had the address.
    std::string heap;
    Range addresses;
    std::optional<Step> block;  // the `placed` of the block to choose
    std::optional<Step> page;   // where the page begins; by default shortly before the chosen block
    bool last_page = false;
    size_t limit = 1;
};

struct NearbyHistory : AddressHistory {
    // By default the innermost block that is live at the moment, or else the last that ended before it, or
    // else the first to come. Missing if no block ever overlapped the addresses.
    std::optional<Step> chosen;
    std::optional<Step> earlier_page;
};

NearbyHistory history_near(const store::Trace& trace, const NearbyQuestion& question,
                           const Progress& progress = {});

}  // namespace memreel::query
