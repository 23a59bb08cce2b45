#pragma once

#include <algorithm>

#include "query/seek/progress.hpp"
#include "store/read_ahead.hpp"

namespace memreel::query {

// Calls `visit(row, step)` for the rows from `begin` up to `end`, in order.
template <class Visit>
void for_each_row(const store::Trace& trace, Step begin, Step end, Visit visit,
                  const Progress& progress = {}) {
    store::ReadAhead reader(trace, end);
    for (Step step = begin; step < end;) {
        const store::ChunkRef& chunk = trace.chunk_at(step);
        const auto rows = reader.rows(chunk);
        for (const Step stop = std::min(end, chunk.end_step()); step < stop; ++step) {
            visit((*rows)[step - chunk.first_step], step);
        }
        report_progress(progress, step - begin, end - begin);
    }
}

inline Row row_at(const store::Trace& trace, Step step) {
    const store::ChunkRef& chunk = trace.chunk_at(step);
    return (*trace.rows(chunk))[step - chunk.first_step];
}

}  // namespace memreel::query
