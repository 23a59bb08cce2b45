#pragma once

#include <string_view>

#include "query/seek/heap_selection.hpp"
#include "store/trace.hpp"

namespace memreel::query {

struct ChosenSample {
    const store::ResidencyRef& sample;
    Ticks asked = 0;  // the time that it stands for
};

// Why the trace's resident memory cannot be explained; empty if it can.
std::string why_no_residency(const store::Trace& trace);

// These throw if the trace has no sample.
const store::ResidencyRef& nearest_sample(const store::Trace& trace, Ticks time);
// Allocators keep their pages, so RSS often stays at its height while the program frees everything. Of the
// samples within 3% of the largest, this is therefore the one with the most heap.
const store::ResidencyRef& largest_sample(const store::Trace& trace);
// The highest resident size, without the recorder's share. The kernel keeps track of it, so a peak between
// two samples counts too.
uint64_t peak_resident_bytes(const store::Trace& trace);
// Whether that is well above the largest sample.
bool samples_miss_peak(const store::Trace& trace);
// The sample for any time expression, or for `rss-peak`. Blocks are allocated before their pages are touched,
// so `peak` is the largest of the samples in which the heap is about its highest.
ChosenSample choose_sample(const store::Trace& trace, std::string_view expression,
                           const HeapSelection& heaps);

// The pages that could hold blocks and are resident, in address order.
std::vector<Range> resident_pages(const store::Trace& trace, const store::ResidencyRef& sample);

}  // namespace memreel::query
