#pragma once

#include "query/seek/heap_selection.hpp"

namespace memreel::cli {

// Which of `columns` equal spans of the trace's time holds `time`.
size_t column_of(const store::Trace& trace, Ticks time, size_t columns);

// The most live bytes in each span. To stay quick, only the few chunks that cover the most spans are
// decoded; any other is drawn as straight lines through its first, highest and last levels.
std::vector<uint64_t> level_curve(const store::Trace& trace, const query::HeapSelection& heaps,
                                  size_t columns);

}  // namespace memreel::cli
