// The report's tables of sites and heaps.

#include <absl/strings/str_join.h>

#include "cli/report/page.hpp"
#include "cli/report/site_line.hpp"
#include "cli/text/format.hpp"

namespace memreel::cli {
namespace {

std::string describe_total(const query::Ranking& ranking) {
    const uint64_t bytes = ranking.total.bytes - ranking.set_aside.bytes;
    const uint64_t count = ranking.total.count - ranking.set_aside.count;
    if (ranking.measure != query::Measure::kLive) {
        return count == 0 ? ": none"
                          : fmt::format(": {} in all, of {}", format_count(ranking.total.count),
                                        format_bytes(ranking.total.bytes));
    }
    return (count == 0 ? ": none" : fmt::format(": {} in {}", format_bytes(bytes), counted(count, "block"))) +
           (ranking.set_aside.count == 0
                ? ""
                : fmt::format(", besides the C++ runtime's own {}", format_bytes(ranking.set_aside.bytes)));
}

Lines one_ranking(const Page& page, std::string_view name, const query::Ranking& ranking, size_t top) {
    const query::Amount total{ranking.total.bytes - ranking.set_aside.bytes,
                              ranking.total.count - ranking.set_aside.count};
    Lines lines = page.title(name, describe_total(ranking));
    const size_t count_width =
        std::max<size_t>(format_count(page.report.by_allocations.total.count).size(), 5);
    const auto figures = [&](const query::Amount& amount) {
        return fmt::format("{:>7} {:>9} {:>{}}×  ",
                           format_percent(amount.weight(ranking.measure), total.weight(ranking.measure)),
                           format_bytes(amount.bytes), format_count(amount.count), count_width);
    };
    // If only one site would be left over, it is shown in place of the line `1 other site`.
    const size_t shown = std::min(ranking.sites == top + 1 ? top + 1 : top, ranking.top.size());
    query::Amount rest = total;
    for (const query::HotSite& site : std::span(ranking.top).first(shown)) {
        const std::string start =
            figures(site.amount) +
            (page.report.heap_summaries.size() > 1 ? "[" + page.heap_name(site.heap) + "] " : "");
        lines.push_back(start + site_line(page.trace.frames(), site.location, site,
                                          page.width - std::min(width_of(start), page.width - 10)));
        rest = {rest.bytes - site.amount.bytes, rest.count - site.amount.count};
    }
    if (ranking.sites > shown)
        lines.push_back(styled(Style::kDim, figures(rest) + counted(ranking.sites - shown, "other site")));
    return lines;
}

std::string heap_remarks(const Page& page, const query::HeapSummary& heap) {
    Lines remarks;
    if (heap.carved_from != HeapId::kNone)
        remarks.push_back("carved from " + page.heap_name(heap.carved_from));
    if (heap.destroyed_blocks > 0) {
        remarks.push_back(fmt::format("{} ({}) ended when it was destroyed",
                                      counted(heap.destroyed_blocks, "block"),
                                      format_bytes(heap.destroyed_bytes)));
    }
    if (heap.reset_blocks > 0) remarks.push_back(counted(heap.reset_blocks, "block") + " ended in resets");
    return absl::StrJoin(remarks, "; ");
}

}  // namespace

Lines ranking_lines(const Page& page, size_t top) {
    const query::Report& report = page.report;
    const Lines at_end =
        report.end_is_like_peak
            ? page.title("Live at the end",
                         fmt::format(": {}, from the same sites as at the peak",
                                     format_bytes(report.at_end.total.bytes - report.at_end.set_aside.bytes)))
            : one_ranking(page, "Live at the end", report.at_end, top);
    return one_ranking(page, "Live at the peak", report.at_peak, top) + at_end +
           one_ranking(page, "Most allocations", report.by_allocations, top);
}

Lines heap_lines(const Page& page) {
    const std::vector<query::HeapSummary>& all = page.report.heap_summaries;
    if (all.empty() || (all.size() == 1 && heap_remarks(page, all.front()).empty())) return {};
    const auto shown = std::span(all).first(std::min(all.size(), page.listed));
    size_t name_width = 4;
    for (const query::HeapSummary& heap : shown)
        name_width = std::max(name_width, width_of(page.heap_name(heap.heap)));
    const auto row = [&](std::string_view name, const auto&... cells) {
        return fit(fmt::format("{}  {:>9} {:>10} {:>11} {:>12}", pad(name, name_width + 2), cells...),
                   page.width);
    };
    Lines lines{"", styled(Style::kBold, row("Heap", "Peak", "When", "At the end", "Allocations"))};
    for (const query::HeapSummary& heap : shown) {
        lines.push_back(row("  " + page.heap_name(heap.heap), format_bytes(heap.peak_bytes),
                            page.when(heap.peak_time), format_bytes(heap.end.live_bytes),
                            format_count(heap.end.allocations)));
        const std::string remarks = heap_remarks(page, heap);
        if (width_of(lines.back()) + 2 + width_of(remarks) > page.width) {
            lines = lines + page.indented(remarks, "    ");
        } else if (!remarks.empty()) {
            lines.back() += "  " + remarks;
        }
    }
    if (all.size() > shown.size()) {
        uint64_t destroyed = 0;
        for (const query::HeapSummary& heap : std::span(all).subspan(shown.size()))
            destroyed += heap.destroyed_blocks;
        lines.push_back("  " + counted(all.size() - shown.size(), "other heap") +
                        (destroyed > 0
                             ? fmt::format("; {} ended with destroyed ones", counted(destroyed, "block"))
                             : ""));
    }
    if (all.size() == 1 || !page.trace.catalog().may_nest_heaps()) return lines;
    return lines +
           page.indented("Totals sum the heaps, so one that is carved from another counts in both", "  ");
}

}  // namespace memreel::cli
