#include "query/sites/main_callers.hpp"

#include <algorithm>

namespace memreel::query {
namespace {

std::string main_library_call(SiteNames& names, const absl::flat_hash_map<StackId, uint64_t>& weights,
                              uint64_t total) {
    absl::flat_hash_map<std::string, uint64_t> shares;
    for (const auto& [stack, weight] : weights) shares[names.library_call_name(stack)] += weight;
    const auto main =
        std::ranges::find_if(shares, [&](const auto& share) { return share.second > total / 2; });
    return main != shares.end() ? main->first : "";
}

}  // namespace

MainCallers main_callers(SiteNames& names, const absl::flat_hash_map<StackId, uint64_t>& weights) {
    constexpr size_t kMaxCallers = 4;
    uint64_t total = 0;
    std::vector<std::pair<std::vector<store::Location>, uint64_t>> chains;
    for (const auto& [stack, weight] : weights) {
        chains.emplace_back(names.callers(stack, kMaxCallers + 1), weight);
        total += weight;
    }
    MainCallers way{.library_call = main_library_call(names, weights, total)};
    for (size_t depth = 1; depth <= kMaxCallers; ++depth) {
        absl::flat_hash_map<store::NameId, uint64_t> shares;
        for (const auto& [chain, weight] : chains) {
            if (depth < chain.size()) shares[chain[depth].function] += weight;
        }
        const auto main =
            std::ranges::find_if(shares, [&](const auto& share) { return share.second > total / 2; });
        if (main == shares.end()) break;
        way.callers.push_back(main->first);
        way.caller_shares.push_back(static_cast<double>(main->second) / static_cast<double>(total));
        std::erase_if(chains, [&](const auto& entry) {
            return depth >= entry.first.size() || entry.first[depth].function != way.callers.back();
        });
    }
    return way;
}

}  // namespace memreel::query
