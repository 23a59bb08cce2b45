#include "query/summary/overview.hpp"

#include "query/seek/rows.hpp"

namespace memreel::cli {

Overview overview_of(const store::Trace& trace) {
    Overview overview{.peak = query::peak_of(trace, query::HeapSelection(trace, ""))};
    for (const store::ChunkRef& chunk : trace.chunks()) {
        overview.peak_bytes = std::max(overview.peak_bytes, chunk.total.most);
        overview.end_bytes = chunk.total.last;
        overview.allocations += chunk.allocations;
    }
    if (const Step end = trace.ending() ? trace.steps() : query::end_of(trace).step; end != trace.steps()) {
        // The trace is cut in the middle of an event.
        const Catalog& catalog = trace.catalog();
        query::for_each_row(trace, end, trace.steps(), [&](const Row& row, Step) {
            if (!catalog[catalog[row.block.site].heap].counts_in_totals()) return;
            overview.end_bytes += ends_block(row.kind) ? row.block.bytes() : 0 - row.block.bytes();
        });
    }
    return overview;
}

}  // namespace memreel::cli
