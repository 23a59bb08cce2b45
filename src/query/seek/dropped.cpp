#include "query/seek/dropped.hpp"

#include <fmt/format.h>

#include "base/format.hpp"
#include "query/seek/moment.hpp"
#include "query/seek/site_totals.hpp"

namespace memreel::query {

std::optional<DroppedPeak> dropped_peak(const store::Trace& trace, const HeapSelection& heaps) {
    if (!trace.dropped()) return std::nullopt;
    const Catalog& catalog = trace.catalog();
    const DroppedSites sites = trace.dropped_sites();
    DroppedPeak peak{trace.dropped()->peak_bytes, trace.dropped()->peak_time,
                     std::vector<SiteTotal>(catalog.sites.size())};
    uint64_t named_bytes = 0;
    for (const DroppedSites::Amount& amount : sites.at_peak) {
        if (!heaps.contains(catalog[amount.site].heap)) continue;
        peak.totals[index_of(amount.site)] += {amount.bytes, amount.count};
        named_bytes += amount.bytes;
    }
    if (heaps.is_total()) return peak;

    // One heap may have had its own peak at another time, for which there are no sites.
    peak.bytes = named_bytes;
    for (const DroppedSites::HeapPeak& own : sites.heap_peaks) {
        if (!heaps.contains(catalog[own.site].heap) || own.bytes <= peak.bytes) continue;
        peak = {own.bytes, own.time, std::vector<SiteTotal>(catalog.sites.size())};
        peak.totals[index_of(own.site)] = {own.bytes, own.count};
    }
    return peak;
}

std::optional<DroppedPeak> higher_dropped_peak(const store::Trace& trace, const HeapSelection& heaps) {
    std::optional<DroppedPeak> peak = dropped_peak(trace, heaps);
    if (!peak) return std::nullopt;
    const std::vector<SiteTotal> kept = site_totals(trace, peak_of(trace, heaps).step);
    uint64_t kept_bytes = 0;
    for (size_t site = 0; site < kept.size(); ++site)
        kept_bytes += heaps.contains(trace.catalog().sites[site].heap) ? kept[site].live_bytes : 0;
    return peak->bytes > kept_bytes ? peak : std::nullopt;
}

void add_dropped_allocations(const store::Trace& trace, const HeapSelection& heaps,
                             std::span<SiteTotal> totals) {
    for (const DroppedSites::Amount& amount : trace.dropped_sites().allocated) {
        if (heaps.contains(trace.catalog()[amount.site].heap))
            totals[index_of(amount.site)] += {0, 0, amount.bytes, amount.count};
    }
}

std::string describe_dropped(const store::Trace& trace) {
    const std::optional<Dropped>& dropped = trace.dropped();
    if (!dropped) return "";
    std::string text =
        fmt::format("it starts at {}, and of the time before has only the blocks that were still live then",
                    format_seconds(trace.seconds(trace.first_time())));
    const auto is_lower = [&](const store::ChunkRef& chunk) {
        return chunk.total.most < dropped->peak_bytes;
    };
    if (std::ranges::all_of(trace.chunks(), is_lower)) {
        text +=
            fmt::format(". The peak of the whole run, {} at {}, was earlier",
                        format_bytes(dropped->peak_bytes), format_seconds(trace.seconds(dropped->peak_time)));
    }
    return text;
}

}  // namespace memreel::query
