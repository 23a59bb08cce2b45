#include "query/summary/overview.hpp"

#include <algorithm>
#include <span>

#include "query/seek/rows.hpp"

namespace memreel::query {

Overview overview_of(const store::Trace& trace) {
    Overview overview{.peak = peak_of(trace, HeapSelection(trace, "")), .peak_bytes = peak_bytes_of(trace)};
    for (const store::ChunkRef& chunk : trace.chunks()) {
        overview.end_bytes = chunk.total.last;
        overview.allocations += chunk.allocations;
    }
    if (const Step end = trace.ending() ? trace.steps() : end_of(trace).step; end != trace.steps()) {
        // The trace is cut in the middle of an event, whose rows are undone here.
        const Catalog& catalog = trace.catalog();
        for_each_row(trace, end, trace.steps(), [&](const Row& row, Step) {
            if (!catalog[catalog[row.block.site].heap].counts_in_totals()) return;
            overview.end_bytes += ends_block(row.kind) ? row.block.bytes() : 0 - row.block.bytes();
        });
    }
    if (const std::optional<Dropped>& dropped = trace.dropped()) {
        overview.allocations += dropped->allocations;
        if (dropped->peak_bytes == overview.peak_bytes) {
            overview.peak = start_of(trace);
            overview.peak.time = dropped->peak_time;
        }
    }
    return overview;
}

uint64_t peak_bytes_of(const store::Trace& trace) {
    uint64_t peak = trace.dropped().value_or(Dropped{}).peak_bytes;
    for (const store::ChunkRef& chunk : trace.chunks()) peak = std::max(peak, chunk.total.most);
    return peak;
}

uint64_t anomalies_of(const store::Trace& trace) {
    return trace.count_notes({NoteKind::kAnomaly}) + trace.dropped().value_or(Dropped{}).anomalies;
}

uint64_t failed_allocations_of(const store::Trace& trace) {
    return trace.count_notes({NoteKind::kFailedAllocation}) +
           trace.dropped().value_or(Dropped{}).failed_allocations;
}

std::vector<std::string> heap_names(const store::Trace& trace) {
    const Catalog& catalog = trace.catalog();
    std::vector<std::string> names;
    for (const Heap& heap : std::span(catalog.heaps).subspan(1)) {
        if (heap.counts_in_totals()) names.push_back(catalog[heap.name]);
    }
    return names;
}

uint64_t stored_bytes(const store::Trace& trace) {
    const auto sections = trace.storage().sections();
    return sections.empty() ? 0 : sections.back().end();
}

}  // namespace memreel::query
