#pragma once

#include <optional>
#include <string>
#include <vector>

#include "query/graph/leaks.hpp"
#include "query/processes/processes.hpp"
#include "query/resident/resident.hpp"
#include "query/seek/moment.hpp"
#include "query/sites/hot_sites.hpp"
#include "query/sites/suppressions.hpp"
#include "query/summary/anomalies.hpp"
#include "query/summary/failures.hpp"
#include "query/summary/gaps.hpp"
#include "query/summary/heap_summaries.hpp"
#include "query/timeline/timeline.hpp"
#include "query/tree/block_selection.hpp"

namespace memreel::query {

struct ReportQuestion {
    static constexpr uint64_t kDefaultTop = 8;

    std::string heap;
    std::vector<std::string> wrappers;
    std::vector<std::string> suppression_files;
    uint64_t top = kDefaultTop;         // how many sites each ranking has
    size_t dated_heaps = SIZE_MAX;      // see summarize_heaps()
    size_t chart_columns = 0;           // without any, no curve is drawn
    bool ranks_exception_pool = false;  // libstdc++'s, which is the same in every C++ program

    // With any of these the report is about some blocks only, and about the time from `since` to `until`.
    std::optional<std::string> since, until;
    std::vector<std::string> focus;
    BlockCriteria criteria;
};

// What `memreel report` says, before it is laid out as text or JSON.
struct Report {
    HeapSelection heaps;
    bool is_limited = false;  // to some of the blocks of those heaps
    Moment peak;              // if it was dropped, it has its own time and is otherwise the start
    TimeColumns columns;
    std::vector<uint64_t> levels;  // the most live bytes in each of the columns
    Ranking at_peak;
    Ranking at_end;  // less what is suppressed
    uint64_t end_bytes = 0;
    bool end_is_like_peak = false;  // so that its ranking would say nothing new
    std::vector<Suppression> suppressions;
    Ranking by_allocations;
    std::vector<HeapSummary> heap_summaries;
    std::vector<AnomalyGroup> anomalies;
    Failures failures;
    Gaps gaps;
    // At the largest sample. Missing if that cannot be explained, or if explaining it would take long.
    std::optional<ResidentMemory> resident;
    // The process of the same recording that says more, as when this one only launched others.
    std::optional<ProcessImage> larger;
    std::optional<FailedProcess> failed_process;
    std::optional<SnapshotSummary> snapshot;  // the last
    std::optional<LostTotals> lost;           // in that snapshot, unless dividing it would take long
};

Report report_on(const store::Trace& trace, const ReportQuestion& question, const Progress& progress = {});

}  // namespace memreel::query
