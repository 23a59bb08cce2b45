#pragma once

#include <map>
#include <string>
#include <variant>

#include "store/trace.hpp"

namespace memreel::query {

// The address ranges that the program has told of, as they stand after some row.
struct DeclaredRanges {
    // The memory that each heap hands its blocks out of (its core), and the reservations of the address
    // space, with their names. Where two overlap, the later counts.
    std::map<HeapId, RangeMap<std::string>> by_heap;
    RangeMap<std::monostate> committed;

    DeclaredRanges(const store::Trace& trace, Step step);
    uint64_t committed_bytes(Range range) const;
};

}  // namespace memreel::query
