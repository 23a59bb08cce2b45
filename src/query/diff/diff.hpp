#pragma once

// Compares traces by the names of functions, so that moving code or rebuilding changes nothing.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "query/diff/line_matching.hpp"
#include "query/seek/heap_selection.hpp"
#include "query/seek/moment.hpp"
#include "query/sites/frame_filter.hpp"

namespace memreel::query {

// One figure of a SiteTotal, such as &SiteTotal::live_bytes.
using Figure = uint64_t SiteTotal::*;

// A figure of one or more traces, summed by the function that asked for the memory.
struct FunctionTotals {
    struct Function {
        uint64_t amount = 0;
        LineTotals lines;  // with those that have nothing left, as they help to pair the others
    };

    // `sites` is indexed by SiteId.
    void add(const store::Trace& trace, std::span<const SiteTotal> sites, Figure figure,
             const FrameRules& rules);
    FunctionTotals& operator+=(const FunctionTotals& other);

    uint64_t total = 0;
    std::map<std::string, Function> functions;  // by stable name
};

struct FunctionChange {
    std::string name;
    uint64_t before = 0;
    uint64_t after = 0;
    std::string file;  // of the line that changed most in the function's direction
    uint32_t line = 0;
    std::vector<LineChange> lines;  // the most change first

    bool grew() const { return after > before; }
    uint64_t distance() const { return grew() ? after - before : before - after; }
};

// The key by which a change sorts from the most shrinkage to the most growth.
inline constexpr auto kGrowthOf = [](const auto& change) {
    return std::pair(change.grew(), change.grew() ? change.distance() : ~change.distance());
};

// Only those that changed: the most growth first, the most shrinkage last.
std::vector<FunctionChange> diff_functions(const FunctionTotals& before, const FunctionTotals& after);

struct DiffQuestion {
    std::string heap;
    std::string at = "peak";  // in each of the two traces
    Figure figure = &SiteTotal::live_bytes;
    FrameRules frames;
};

struct Diff {
    struct Side {
        std::optional<Moment> at;  // missing if the trace has no such heap
        uint64_t total = 0;
    };

    Side before, after;
    std::vector<FunctionChange> changes;  // as diff_functions() orders them
};

Diff diff_traces(const store::Trace& before, const store::Trace& after, const DiffQuestion& question);

// The instant that the question names, and the figures of that instant by SiteId. As in a budget, the peak
// and the allocations are those of the whole run, also if the trace has dropped its start.
std::pair<Moment, std::vector<SiteTotal>> totals_to_compare(const store::Trace& trace,
                                                            const HeapSelection& heaps,
                                                            const DiffQuestion& question);

// site_totals(), with nothing for the sites of other heaps, and with the allocations of a dropped start.
std::vector<SiteTotal> selected_totals(const store::Trace& trace, const HeapSelection& heaps, Step step);

// Nothing if the trace has no such heap, which among several traces need not be a mistake.
std::optional<HeapSelection> find_heaps(const store::Trace& trace, const std::string& name);

}  // namespace memreel::query
