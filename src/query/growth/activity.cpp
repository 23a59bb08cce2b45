#include "query/growth/activity.hpp"

#include <algorithm>

#include "query/resident/resident_samples.hpp"
#include "query/seek/parameters.hpp"

namespace memreel::query {
namespace {

uint64_t resident_part_of(const Block& block, std::span<const Range> pages) {
    const Range extent{block.address, block.end()};
    uint64_t bytes = 0;
    for (auto run = std::ranges::upper_bound(pages, extent.begin, {}, &Range::end);
         run != pages.end() && run->begin < extent.end; ++run) {
        bytes += run->clipped_to(extent).size();
    }
    // In a sampled trace, the part stands for as many as the block does.
    return Block{.size = bytes, .weight = block.weight}.bytes();
}

}  // namespace

SiteKey key_of(const store::Trace& trace, const AllocationSite& site) {
    return {trace.catalog().name_of(site.heap), trace.frames()[site.location.function],
            trace.frames()[site.location.file], site.location.line};
}

void ActivityWatcher::update_resident(const store::Trace& trace, const HeapSelection& heaps,
                                      const Progress& progress) {
    const store::ResidencyRef& sample = trace.residency().back();
    const std::pair as_of(sample.time, trace.first_time());
    if (resident_as_of_ != as_of) {
        resident_as_of_.reset();
        resident_by_site_.assign(trace.catalog().sites.size(), 0);
        const std::vector<Range> pages = resident_pages(trace, sample);
        const auto add = [&](std::span<const Block> blocks) {
            for (const Block& block : blocks)
                resident_by_site_[index_of(block.site)] += resident_part_of(block, pages);
        };
        for_each_live_block(trace, std::min(sample.step, trace.steps()), {heaps}, add, progress);
        resident_as_of_ = as_of;
    }
    resident_by_site_.resize(trace.catalog().sites.size());
}

Activity ActivityWatcher::look(const store::Trace& trace, const ActivityQuestion& question,
                               const Progress& progress) {
    Growth growth = growth_of(trace,
                              {.since = question.since,
                               .heap = question.heap,
                               .wrappers = question.wrappers,
                               .by_stack = question.site.has_value(),
                               .lists_unchanged = true},
                              progress);
    Activity activity{.seconds = trace.seconds(growth.until.time - growth.since.time), .total = growth.total};
    const auto allocation_rate = [&](const Change& change) {
        return activity.seconds == 0 ? 0 : static_cast<double>(change.allocations) / activity.seconds;
    };
    activity.allocations_per_second = allocation_rate(growth.total);
    if (!trace.resident_levels().empty()) activity.resident_bytes = trace.resident_levels().back().bytes;
    const bool has_pages = !trace.residency().empty();
    if (has_pages) update_resident(trace, heap_parameter(trace, question.heap), progress);

    for (SiteGrowth& row : growth.sites) {
        if (question.site && key_of(trace, row.site) != *question.site) continue;
        SiteActivity& site = activity.sites.emplace_back(SiteActivity{std::move(row)});
        site.allocations_per_second = allocation_rate(site);
        if (!has_pages) continue;
        uint64_t resident = 0;
        for (const SiteId part : site.parts) resident += resident_by_site_[index_of(part)];
        // The site may have freed blocks since the scan.
        site.resident_bytes = std::min(resident, site.live_bytes);
    }
    return activity;
}

Json to_json(const store::Trace& trace, const Activity& activity) {
    const auto site_json = [&](const SiteActivity& site) {
        return to_json(trace, static_cast<const SiteGrowth&>(site))
            .add({{"allocations_per_second", site.allocations_per_second},
                  {"resident_bytes", site.resident_bytes}});
    };
    return Json::object({{"span_seconds", activity.seconds},
                         {"live_bytes", activity.total.live_bytes},
                         {"bytes_per_second", activity.total.bytes_per_second},
                         {"allocations_per_second", activity.allocations_per_second},
                         {"resident_bytes", activity.resident_bytes},
                         {"sites", Json::array(activity.sites, site_json)}});
}

}  // namespace memreel::query
