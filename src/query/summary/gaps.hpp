#pragma once

#include <span>
#include <string>
#include <vector>

#include "query/seek/heap_selection.hpp"
#include "query/sites/stacks.hpp"

namespace memreel::query {

// What the recording could not see, and what could not be named.
struct Gaps {
    std::vector<std::string> sentences;  // not yet printable
    bool lacks_symbols = false;
};

// The totals are indexed by SiteId.
Gaps find_gaps(const store::Trace& trace, const HeapSelection& heaps, SiteNames& names,
               std::span<const SiteTotal> peak_totals, std::span<const SiteTotal> end_totals);

}  // namespace memreel::query
