#pragma once

#include <optional>
#include <string>

#include "query/tree/tree_question.hpp"

namespace memreel::query {

// Another trace that a tree is compared with.
struct Baseline {
    const store::Trace& trace;
    // The time of its live blocks. Without one, it is the counterpart of the question's time.
    std::optional<std::string> at;
    bool is_drawn = false;  // the nodes are the baseline's, and the other figures those of the trace
};

// The time in `other` that stands for `time` in `trace`. Two runs seldom take equally long, so it is measured
// from the last mark that both have, and ends at the next.
std::string counterpart_time(const store::Trace& trace, const store::Trace& other, const std::string& time,
                             const HeapSelection& heaps);

// A question about `trace`, with the times that it has in the baseline.
TreeQuestion question_for(const Baseline& baseline, const store::Trace& trace, const TreeQuestion& question);

// The baseline's blocks. There are none if it lacks the question's heap.
Tree baseline_tree_of(const Baseline& baseline, const store::Trace& trace, const TreeQuestion& question,
                      const Progress& progress = {});

}  // namespace memreel::query
