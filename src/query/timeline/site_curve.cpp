#include "query/timeline/site_curve.hpp"

#include "query/seek/moment.hpp"
#include "query/seek/rows.hpp"
#include "query/seek/site_totals.hpp"

namespace memreel::query {

SiteCurve site_curve(const store::Trace& trace, std::span<const SiteId> sites, const TimeColumns& columns,
                     size_t max_chunks, const Progress& progress) {
    const Step begin = columns.begin == 0 ? 0 : at_time(trace, columns.begin - 1).step;
    const Step end = at_time(trace, columns.end).step;
    const auto sum = [&](const std::vector<SiteTotal>& totals) {
        uint64_t bytes = 0;
        for (const SiteId site : sites) bytes += totals[index_of(site)].live_bytes;
        return bytes;
    };

    SiteCurve curve{columns};
    uint64_t held = sum(site_totals(trace, begin));
    Ticks column_end = 0;
    const auto observe = [&](Ticks time, uint64_t bytes) {
        if (curve.live_bytes.empty() || time > column_end) {
            const size_t column = columns.column_of(std::clamp(time, columns.begin, columns.end));
            curve.live_bytes.resize(column + 1, held);
            column_end = columns.last_time_of(column);
        }
        curve.live_bytes.back() = std::max(curve.live_bytes.back(), bytes);
        held = bytes;
    };

    curve.exact =
        begin >= end || static_cast<size_t>(&trace.chunk_at(end - 1) - &trace.chunk_at(begin)) < max_chunks;
    if (curve.exact) {
        std::vector<uint8_t> wanted(trace.catalog().sites.size());
        for (const SiteId site : sites) wanted[index_of(site)] = 1;
        uint64_t bytes = held;
        const auto apply = [&](const Row& row, Step) {
            if (row.kind != RowKind::kNote && wanted[index_of(row.block.site)] != 0) {
                bytes += begins_block(row.kind) ? row.block.bytes() : 0 - row.block.bytes();
            }
            if (completes_event(row.kind)) observe(row.time, bytes);
        };
        for_each_row(trace, begin, end, apply, progress);
    } else {
        std::vector<SiteTotal> totals;
        for (const store::TotalsRef& table : trace.totals()) {
            if (table.step <= begin || table.step >= end) continue;
            if (totals.empty()) {
                totals = site_totals(trace, table.step);
            } else {
                if (table.full) std::ranges::fill(totals, SiteTotal{});
                trace.add_totals(table, totals);
            }
            observe(trace.chunk_at(table.step - 1).last_time, sum(totals));
            report_progress(progress, table.step - begin, end - begin);
        }
        observe(trace.chunk_at(end - 1).last_time, sum(site_totals(trace, end)));
    }
    curve.live_bytes.resize(columns.count, held);
    return curve;
}

SiteCurve curve_of_node(const store::Trace& trace, const NodeCurveQuestion& question,
                        const Progress& progress) {
    constexpr size_t kMaxCurveChunks = 400;
    const TimeColumns columns = columns_of(trace, question.span);
    return site_curve(trace, sites_of_node(trace, question.tree, progress), columns, kMaxCurveChunks,
                      progress);
}

}  // namespace memreel::query
