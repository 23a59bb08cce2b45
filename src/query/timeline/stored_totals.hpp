#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "query/seek/progress.hpp"
#include "query/seek/site_totals.hpp"

namespace memreel::query {

// Calls `visit(step, totals)` at `begin`, at each step on the way for which totals are stored, and at `end`.
// Those are a few chunks apart, and no row between them is read.
template <class Visit>
void for_each_stored_totals(const store::Trace& trace, Step begin, Step end, Visit visit,
                            const Progress& progress) {
    visit(begin, site_totals(trace, begin));
    std::vector<SiteTotal> totals;
    for (const store::TotalsRef& table : trace.totals()) {
        if (table.step <= begin || table.step >= end) continue;
        if (totals.empty()) {
            totals = site_totals(trace, table.step);
        } else {
            if (table.full) std::ranges::fill(totals, SiteTotal{});
            trace.add_totals(table, totals);
        }
        visit(table.step, totals);
        report_progress(progress, table.step - begin, end - begin);
    }
    visit(end, site_totals(trace, end));
}

}  // namespace memreel::query
