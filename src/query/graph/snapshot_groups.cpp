#include "query/graph/snapshot_groups.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <memory>

#include "query/graph/holder_tree.hpp"
#include "query/graph/leaks.hpp"

namespace memreel::query {
namespace {

enum class Fate : uint8_t { kReachable, kLost, kCycle };

constexpr uint8_t kNotSelected = UINT8_MAX;

// By block, its class of age or kNotSelected. A snapshot does not say when its blocks were allocated, so
// whatever depends on that goes through the live blocks.
std::vector<uint8_t> ages_of_selected(const TypedSnapshot& snapshot, const BlockSelection& selection,
                                      const Grouping& grouping) {
    const Snapshot& graph = snapshot.graph;
    const BlockFilter& filter = selection.filter();
    std::vector<uint8_t> ages(graph.blocks(), kNotSelected);
    if (filter.since == 0 && filter.until == UINT64_MAX && !selection.goes_by_lifetime() && !grouping.ages) {
        for (NodeId node = 0; node < graph.blocks(); ++node) {
            const Block block{
                .address = graph.addresses[node], .size = graph.sizes[node], .site = graph.sites[node]};
            if (selection.contains(block)) ages[node] = 0;
        }
        return ages;
    }
    const Step step = std::min(snapshot.chosen.snapshot.step, snapshot.trace.steps());
    for_each_live_block(snapshot.trace, step, filter, [&](std::span<const Block> blocks) {
        for (const Block& block : blocks) {
            if (!selection.contains(block)) continue;
            const auto same = std::ranges::equal_range(graph.addresses, block.address);
            for (auto at = same.begin(); at != same.end(); ++at) {
                const auto node = static_cast<size_t>(at - graph.addresses.begin());
                if (graph.sites[node] == block.site)
                    ages[node] = grouping.ages ? grouping.ages->of(block) : 0;
            }
        }
    });
    return ages;
}

// By the id of each holder, the names from its root down to it.
void collect_holder_names(const Holder& holder, std::vector<std::string>& way,
                          absl::flat_hash_map<uint32_t, std::vector<std::string>>& names) {
    for (const Holder& child : holder.children) {
        way.push_back(child.name());
        names[child.id] = way;
        collect_holder_names(child, way, names);
        way.pop_back();
    }
}

}  // namespace

std::vector<BlockGroup> group_snapshot_blocks(TypedSnapshot& snapshot, const BlockSelection& selection,
                                              const Grouping& grouping) {
    const Snapshot& graph = snapshot.graph;
    const std::vector<uint8_t> ages = ages_of_selected(snapshot, selection, grouping);
    std::vector<TextId> types(graph.first_edges.size());
    std::vector<Fate> fates(graph.blocks());
    HolderTree tree = fold_holders(snapshot, [&](const OwnerTree& owners) {
        for (size_t position = 0; position < owners.nodes.size(); ++position)
            types[owners.nodes[position]] = snapshot.types[owners.links[position]].type;
        group_leaks(snapshot, owners.reached, [&](const LeakGroup& group, std::span<const NodeId> leak) {
            for (const NodeId block : leak) {
                fates[block] = group.is_cycle ? Fate::kCycle : Fate::kLost;
                types[block] = snapshot.types[snapshot.types.of_block(block)].type;
            }
        });
    });
    finish_holders(tree.top);
    absl::flat_hash_map<uint32_t, std::vector<std::string>> holder_names;
    std::vector<std::string> way;
    collect_holder_names(tree.top, way, holder_names);

    using PlaceKey = std::tuple<Fate, uint32_t, TextId>;
    absl::flat_hash_map<PlaceKey, std::shared_ptr<const BlockPlace>> places;
    absl::flat_hash_map<std::tuple<PlaceKey, SiteId, uint64_t, uint8_t>, size_t> positions;
    std::vector<BlockGroup> groups;
    for (NodeId block = 0; block < graph.blocks(); ++block) {
        if (ages[block] == kNotSelected) continue;
        const uint64_t size = graph.sizes[block];
        const uint64_t shown_size = grouping.size_of(size);
        const PlaceKey key{fates[block], tree.holder_of_node[block], types[block]};
        const auto [position, is_new] = positions.try_emplace(
            std::tuple(key, graph.sites[block], shown_size, ages[block]), groups.size());
        if (is_new) {
            constexpr const char* kFates[] = {"reachable", "lost", "cycle"};
            std::shared_ptr<const BlockPlace>& place = places[key];
            if (!place) {
                place = std::make_shared<BlockPlace>(BlockPlace{kFates[index_of(fates[block])],
                                                                holder_names[tree.holder_of_node[block]],
                                                                snapshot.types[types[block]]});
            }
            groups.push_back(
                {.site = graph.sites[block], .size = shown_size, .place = place, .age = ages[block]});
        }
        groups[position->second].bytes += size;
        ++groups[position->second].count;
    }
    return groups;
}

}  // namespace memreel::query
