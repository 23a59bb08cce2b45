#include "query/sites/hot_sites.hpp"

#include <algorithm>

namespace memreel::cli {
namespace {

constexpr size_t kMaxCallers = 4;

}  // namespace

HotSites::HotSites(const store::Trace& trace, const query::HeapSelection& heaps, query::SiteNames& names)
    : catalog_(trace.catalog()),
      frames_(trace.frames()),
      names_(names),
      group_of_(catalog_.sites.size(), kNoGroup) {
    find_allocation_sites();
    absl::flat_hash_map<std::tuple<HeapId, store::NameId, store::NameId, uint32_t>, uint32_t> known;
    for (size_t index = 0; index < group_of_.size(); ++index) {
        const Site& site = catalog_.sites[index];
        if (!heaps.contains(site.heap)) continue;
        const store::Location allocation_site = allocation_site_of(site.stack);
        const auto [group, added] = known.try_emplace(
            {site.heap, allocation_site.function, allocation_site.file, allocation_site.line},
            groups_.size());
        if (added) groups_.push_back({site.heap, allocation_site});
        group_of_[index] = group->second;
    }
}

// As SiteNames::allocation site() for every stack, but in one pass: a stack that ends in wrappers has its
// caller's.
void HotSites::find_allocation_sites() {
    in_frame_.resize(catalog_.frames.size());
    for (size_t frame = 0; frame < in_frame_.size(); ++frame) {
        for (const store::Location& location : frames_.locations(static_cast<FrameId>(frame))) {
            if (!names_.is_wrapper(location)) in_frame_[frame] = &location;
        }
    }
    allocation_sites_.resize(catalog_.stacks.size());
    for (size_t stack = 1; stack < allocation_sites_.size(); ++stack) {
        const auto [caller, frame] = catalog_.stacks[stack];
        const bool asks = in_frame_[index_of(frame)] != nullptr || caller == StackId::kEmpty;
        allocation_sites_[stack] = asks ? frame : allocation_sites_[index_of(caller)];
    }
}

store::Location HotSites::allocation_site_of(StackId stack) const {
    if (stack == StackId::kEmpty) return {};
    const FrameId frame = allocation_sites_[index_of(stack)];
    const store::Location* own = in_frame_[index_of(frame)];
    return own != nullptr ? *own : frames_.locations(frame).front();
}

std::optional<FrameId> HotSites::asking_frame(size_t site) const {
    const StackId stack = catalog_.sites[site].stack;
    return selected(site) && stack != StackId::kEmpty ? std::optional(allocation_sites_[index_of(stack)])
                                                      : std::nullopt;
}

Ranking HotSites::rank(std::span<const SiteTotal> totals, query::Measure measure, size_t most) {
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
    order.resize(std::min(most, order.size()));

    std::vector<uint32_t> place_of(groups_.size(), kNoGroup);
    for (uint32_t place = 0; place < order.size(); ++place) place_of[order[place]] = place;
    std::vector<absl::flat_hash_map<StackId, uint64_t>> stacks(order.size());
    for (size_t site = 0; site < totals.size(); ++site) {
        const Amount amount = Amount::of(totals[site], measure);
        if (amount.count == 0 || !selected(site) || place_of[group_of_[site]] == kNoGroup) continue;
        stacks[place_of[group_of_[site]]][catalog_.sites[site].stack] += amount.weight(measure);
    }
    for (const uint32_t group : order) {
        ranking.top.push_back({groups_[group].heap, groups_[group].allocation_site, amounts[group],
                               main_callers(stacks[place_of[group]])});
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

}  // namespace memreel::cli
