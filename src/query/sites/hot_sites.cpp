#include "query/sites/hot_sites.hpp"

#include <algorithm>

namespace memreel::query {
namespace {

constexpr size_t kMaxCallers = 4;

}  // namespace

HotSites::HotSites(const store::Trace& trace, const HeapSelection& heaps, SiteNames& names)
    : catalog_(trace.catalog()), names_(names), groups_(names) {
    group_of_.reserve(catalog_.sites.size());
    for (const Site& site : catalog_.sites)
        group_of_.push_back(heaps.contains(site.heap) ? groups_.number_of(site) : kNoGroup);
}

Ranking HotSites::rank(std::span<const SiteTotal> totals, Measure measure, size_t limit) {
    Ranking ranking{.measure = measure};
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
        ranking.top.push_back({groups_[group], amounts[group], main_callers(stacks[place_of[group]])});
    }
    return ranking;
}

std::vector<store::NameId> HotSites::main_callers(const absl::flat_hash_map<StackId, uint64_t>& weights) {
    uint64_t total = 0;
    std::vector<std::pair<std::vector<store::Location>, uint64_t>> chains;
    for (const auto& [stack, weight] : weights) {
        chains.emplace_back(names_.callers(stack, kMaxCallers + 1), weight);
        total += weight;
    }
    std::vector<store::NameId> callers;
    for (size_t depth = 1; depth <= kMaxCallers; ++depth) {
        absl::flat_hash_map<store::NameId, uint64_t> shares;
        for (const auto& [chain, weight] : chains) {
            if (depth < chain.size()) shares[chain[depth].function] += weight;
        }
        const auto main =
            std::ranges::find_if(shares, [&](const auto& share) { return share.second > total / 2; });
        if (main == shares.end()) break;
        callers.push_back(main->first);
        std::erase_if(chains, [&](const auto& entry) {
            return depth >= entry.first.size() || entry.first[depth].function != callers.back();
        });
    }
    return callers;
}

}  // namespace memreel::query
