#pragma once

#include "cli/args/trace_argument.hpp"
#include "query/sites/suppressions.hpp"
#include "query/tree/diff.hpp"

namespace memreel::cli {

struct UsageOptions {
    std::string heap;
    query::FrameRules frames;
    bool no_children = false;
    std::vector<query::Suppression> rules;
};

// A sentence of ours about a text of the user's, which is not yet printable.
struct Remark {
    std::string sentence;
    std::string subject;
};

// What budgets are about, for a process and all that it started.
struct Usage {
    Usage(const TraceArgument& argument, const UsageOptions& options);

    std::string path;
    size_t traces = 0;
    query::FunctionTotals peak, leaked, allocations;
    uint64_t runtime_bytes = 0;  // live at the end, but kept on purpose
    std::vector<query::Suppression> rules;
    std::string heap_problem;  // if none of the traces has the chosen heap
    std::vector<Remark> gaps;  // why the figures may be too low
    std::vector<Remark> remarks;

private:
    void add(const store::Trace& trace, const query::HeapSelection& heaps, const query::FrameRules& frames,
             std::optional<Step> peak_step);
};

}  // namespace memreel::cli
