#include "query/sites/hot_sites.hpp"

#include <algorithm>

namespace memreel::query {

HotSites::HotSites(const store::Trace& trace, const HeapSelection& heaps, SiteNames& names)
    : catalog_(trace.catalog()), names_(names), groups_(names) {
    group_of_.reserve(catalog_.sites.size());
    for (const Site& site : catalog_.sites)
        group_of_.push_back(heaps.contains(site.heap) ? groups_.number_of(site) : kNoGroup);
}

void HotSites::set_aside(std::vector<SiteId> sites) {
    std::erase_if(sites, [&](SiteId site) { return !selected(index_of(site)); });
    for (const SiteId site : sites) group_of_[index_of(site)] = kNoGroup;
    set_aside_ = std::move(sites);
}

Ranking HotSites::rank(std::span<const SiteTotal> totals, Measure measure, size_t limit) {
    Ranking ranking{.measure = measure};
    for (const SiteId site : set_aside_) ranking.set_aside += Amount::of(totals[index_of(site)], measure);
    ranking.total = ranking.set_aside;
    std::vector<Amount> amounts(groups_.size());
    for (size_t site = 0; site < totals.size(); ++site) {
        if (selected(site)) amounts[group_of_[site]] += Amount::of(totals[site], measure);
    }
    std::vector<uint32_t> order;
    for (uint32_t group = 0; group < amounts.size(); ++group) {
        ranking.total += amounts[group];
        if (amounts[group].count != 0) order.push_back(group);
    }
    ranking.sites = order.size();
    std::ranges::stable_sort(order, std::greater(), [&](uint32_t group) {
        return std::tuple(amounts[group].weight(measure), amounts[group].bytes, amounts[group].count);
    });
    order.resize(std::min(limit, order.size()));

    std::vector<uint32_t> place_of(groups_.size(), kNoGroup);
    for (uint32_t place = 0; place < order.size(); ++place) place_of[order[place]] = place;
    std::vector<absl::flat_hash_map<StackId, uint64_t>> stacks(order.size());
    for (size_t site = 0; site < totals.size(); ++site) {
        const Amount amount = Amount::of(totals[site], measure);
        if (amount.count == 0 || !selected(site) || place_of[group_of_[site]] == kNoGroup) continue;
        stacks[place_of[group_of_[site]]][catalog_.sites[site].stack] += amount.weight(measure);
    }
    for (const uint32_t group : order) {
        ranking.top.push_back(
            {groups_[group], main_callers(names_, stacks[place_of[group]]), amounts[group]});
    }
    return ranking;
}

}  // namespace memreel::query
