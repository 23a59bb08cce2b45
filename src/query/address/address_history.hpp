#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "query/seek/cursor.hpp"
#include "query/seek/live_blocks.hpp"

namespace memreel::query {

// The time that one block spent at one address. A block that a garbage collector moves has several.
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

// The first `most` blocks that were placed at the filter's addresses between its `since` and `until`, and how
// each ended.
AddressHistory address_history(const store::Trace& trace, const BlockFilter& filter, size_t most,
                               const Progress& progress = {});

// The `since` that leaves only the last `count` of those blocks.
Step start_of_last_lifetimes(const store::Trace& trace, const BlockFilter& filter, size_t count,
                             const Progress& progress = {});

struct HistoryQuestion {
    std::string heap;
    Range addresses;
    std::optional<std::string> since, until;  // only blocks that came to the addresses between these
    std::optional<uint64_t> last;             // only the last so many of those
    std::optional<Step> page;                 // `more_since` of an earlier answer to the same question
    size_t limit = SIZE_MAX;
    std::optional<Step> before;  // only blocks that were placed before this row, to page backward
};

AddressHistory history_of(const store::Trace& trace, const HistoryQuestion& question,
                          const Progress& progress = {});

// How many blocks came to the addresses between the question's two times. Nothing if that would take reading
// more than `most_chunks`.
std::optional<uint64_t> count_history(const store::Trace& trace, const HistoryQuestion& question,
                                      size_t most_chunks, const Progress& progress = {});

}  // namespace memreel::query
