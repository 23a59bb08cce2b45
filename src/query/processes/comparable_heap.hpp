#pragma once

// A recording of Python lacks the heap `python` if an earlier memreel made it, or --no-python. Compared with
// one that has it, all small objects would pass for growth.

#include <string>

#include "store/trace.hpp"

namespace memreel::query {

struct ComparableHeap {
    std::string heap;  // the one to ask both recordings about
    // If that is not the one that the user asked for: why, and the trace that is to blame.
    std::string reason;
    std::string trace;
};

// `asked` is empty for all heaps. Throws an Error if it is `python`, and one of the two could not record
// that.
ComparableHeap comparable_heap(const store::Trace& before, const store::Trace& after,
                               const std::string& asked, bool with_children);

}  // namespace memreel::query
