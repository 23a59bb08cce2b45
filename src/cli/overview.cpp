#include "cli/overview.hpp"

#include <cstring>

#include "query/rows.hpp"

namespace memreel::cli {

Overview overview_of(const Trace& trace) {
    Overview overview{.peak = peak_of(trace, HeapSelection(trace, ""))};
    for (const ChunkRef& chunk : trace.chunks()) {
        overview.peak_bytes = std::max(overview.peak_bytes, chunk.total.most);
        overview.end_bytes = chunk.total.last;
        overview.allocations += chunk.allocations;
    }
    if (const Step end = trace.ending() ? trace.steps() : end_of(trace).step; end != trace.steps()) {
        // The trace is cut in the middle of an event.
        const Catalog& catalog = trace.catalog();
        for_each_row(trace, end, trace.steps(), [&](const Row& row, Step) {
            if (!catalog[catalog[row.block.site].heap].counts_in_totals()) return;
            overview.end_bytes += ends_block(row.kind) ? row.block.size : 0 - row.block.size;
        });
    }
    return overview;
}

std::string describe_ending(const Trace& trace) {
    if (!trace.ending()) return "";
    const uint32_t status = trace.ending()->status;
    switch (trace.ending()->kind) {
        case EndKind::kExit: return fmt::format("exited with status {}", status);
        case EndKind::kSignal: {
            const char* name = ::sigabbrev_np(static_cast<int>(status));
            return name != nullptr ? fmt::format("killed by SIG{}", name)
                                   : fmt::format("killed by signal {}", status);
        }
        case EndKind::kExec: return "replaced by exec";
        case EndKind::kStopped: return "still running when the recording stopped";
        default: return "";
    }
}

}  // namespace memreel::cli
