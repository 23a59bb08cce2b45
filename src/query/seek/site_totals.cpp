#include "query/seek/site_totals.hpp"

#include <algorithm>

#include "query/seek/rows.hpp"

namespace memreel::query {

std::vector<SiteTotal> site_totals(const store::Trace& trace, Step step) {
    step = std::min(step, trace.steps());
    const std::span<const store::TotalsRef> tables = trace.totals();
    // The sum of the first `used` tables, from the last full one on, is the nearest to `step`.
    auto used = static_cast<size_t>(std::ranges::upper_bound(tables, step, {}, &store::TotalsRef::step) -
                                    tables.begin());
    const auto reached = [&] { return used == 0 ? 0 : tables[used - 1].step; };
    if (used < tables.size() && tables[used].step - step < step - reached()) ++used;

    size_t first = used;
    while (first > 0 && !tables[--first].full) {
    }
    std::vector<SiteTotal> totals(trace.catalog().sites.size());
    for (const store::TotalsRef& table : tables.subspan(first, used - first)) trace.add_totals(table, totals);
    move_totals(trace, totals, reached(), step);
    return totals;
}

void move_totals(const store::Trace& trace, std::span<SiteTotal> totals, Step from, Step to) {
    const int direction = from <= to ? 1 : -1;
    for_each_row(trace, std::min(from, to), std::max(from, to), [&](const Row& row, Step) {
        if (row.kind != RowKind::kNote)
            totals[index_of(row.block.site)].apply(row.kind, row.block, direction);
    });
}

}  // namespace memreel::query
