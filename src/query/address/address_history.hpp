#pragma once

#include "query/seek/cursor.hpp"
#include "query/seek/live_blocks.hpp"

namespace memreel::query {

// One block's stay at one address.
struct BlockLifetime {
    struct End {
        Stamp stamp;
        std::string_view cause;  // the name of the event: `free`, `reallocate`, `heap-reset` and so on
        StackId stack{};

        bool operator==(const End&) const = default;
    };

    Block block;
    Stamp allocated;
    Stamp placed;  // later than `allocated` if it was moved here, or is what an unmap left
    std::optional<End> end;

    bool operator==(const BlockLifetime&) const = default;
};

struct AddressHistory {
    std::vector<BlockLifetime> lifetimes;  // oldest first
    std::optional<Step> more_since;        // the filter's `since` for the next page, if there is one
};

// The first `most` blocks that came to the filter's addresses in its rows, and how each ended.
AddressHistory address_history(const store::Trace& trace, const BlockFilter& filter, size_t most,
                               const Progress& progress = {});

// The `since` that leaves only the last `count` of those blocks.
Step start_of_last_lifetimes(const store::Trace& trace, const BlockFilter& filter, size_t count,
                             const Progress& progress = {});

}  // namespace memreel::query
