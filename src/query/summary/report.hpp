#pragma once

#include <algorithm>

#include "query/summary/anomalies.hpp"
#include "query/summary/gaps.hpp"
#include "query/summary/heap_summaries.hpp"
#include "query/sites/hot_sites.hpp"
#include "cli/report/resident_line.hpp"
#include "query/seek/moment.hpp"
#include "query/sites/suppressions.hpp"

namespace memreel::cli {

inline constexpr uint64_t kDefaultListed = 8;

struct ReportOptions {
    std::string heap;
    std::vector<std::string> wrappers;
    std::vector<std::string> suppression_files;
    std::optional<uint64_t> top;  // without it, as many sites as fit the screen
    size_t width = 0;             // of the terminal, if the report is for report_text()
};

// What `memreel report` says, before it is laid out as text or JSON.
struct Report {
    Report(const store::Trace& opened, ReportOptions chosen);

    size_t width() const { return std::clamp<size_t>(options.width, 70, 160); }

    const store::Trace& trace;
    ReportOptions options;
    query::HeapSelection heaps;
    query::Moment peak;
    std::vector<uint64_t> levels;  // one for each column of the chart
    Ranking at_peak;
    Ranking at_end;  // less what is suppressed
    uint64_t end_bytes = 0;
    std::vector<query::Suppression> suppressions;
    Ranking by_allocations;
    std::vector<HeapSummary> heap_summaries;
    std::vector<AnomalyGroup> anomalies;
    Gaps gaps;
    std::optional<query::ResidentMemory> resident;
    std::optional<query::ProcessImage> larger;
};

std::string report_text(const Report& report);
void print_report_json(const Report& report);

}  // namespace memreel::cli
