#include "query/graph/holder_path.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "query/graph/owner_tree.hpp"

namespace memreel::query {
namespace {

// A longer run of like blocks is shown by its ends, and a longer path by its first and last steps.
constexpr size_t kMaxRunShown = 8;
constexpr size_t kMaxPathSteps = 200;

// A custom heap's blocks follow the block that they lie in, so the last one that fits is the innermost.
NodeId block_at(const Snapshot& graph, uint64_t address) {
    auto block =
        static_cast<NodeId>(std::ranges::upper_bound(graph.addresses, address) - graph.addresses.begin());
    while (block-- > 0) {
        if (address - graph.addresses[block] < std::max<uint64_t>(graph.sizes[block], 1)) return block;
    }
    return kNoNode;
}

PathStep step_of(TypedSnapshot& snapshot, NodeId node, LinkId reached_by) {
    const Snapshot& graph = snapshot.graph;
    if (node >= graph.blocks()) {
        const size_t root = node - graph.blocks();
        snapshot.note_missing_types(snapshot.types.problem_of_root(root));
        return {.label = snapshot.name_of_root(root), .address = graph.roots[root].address};
    }
    const Link link = snapshot.types[reached_by];
    return {snapshot.types[link.member], snapshot.types[link.type], snapshot.name_of_site(graph.sites[node]),
            graph.addresses[node], graph.sizes[node]};
}

std::vector<PathStep> steps_to(TypedSnapshot& snapshot, const OwnerTree& tree, NodeId block) {
    // Owners come before their blocks, so one pass backward finds them all.
    std::vector<uint32_t> path;
    NodeId wanted = block;
    for (size_t position = tree.nodes.size(); wanted != kNoNode && position-- > 0;) {
        if (tree.nodes[position] != wanted) continue;
        path.push_back(static_cast<uint32_t>(position));
        wanted = tree.owners[position];
    }
    std::ranges::reverse(path);

    const auto are_alike = [&](uint32_t one, uint32_t other) {
        const TextId type = snapshot.types[tree.links[one]].type;
        return type == snapshot.types[tree.links[other]].type &&
               (type != TextId::kEmpty ||
                snapshot.graph.sites[tree.nodes[one]] == snapshot.graph.sites[tree.nodes[other]]);
    };
    std::vector<size_t> shown{0};  // positions in `path`
    for (size_t first = 1, end = 1; first < path.size(); first = end) {
        while (end < path.size() && are_alike(path[first], path[end])) ++end;
        for (size_t at = first; at < end; ++at) {
            if (end - first <= kMaxRunShown || at == first || at + 1 == end) shown.push_back(at);
        }
    }
    if (shown.size() > kMaxPathSteps)
        shown.erase(shown.begin() + kMaxPathSteps / 2, shown.end() - kMaxPathSteps / 2);

    std::vector<PathStep> steps;
    for (size_t index = 0; index < shown.size(); ++index) {
        const uint32_t position = path[shown[index]];
        steps.push_back(step_of(snapshot, tree.nodes[position], tree.links[position]));
        if (index != 0) steps.back().skipped = shown[index] - shown[index - 1] - 1;
    }
    return steps;
}

Json step_json(const PathStep& step) {
    return Json::object({{"name", step.name()},
                         {"address", format_address(step.address)},
                         {"size", step.size},
                         {"site", step.site_name.empty() ? Json() : Json(step.site_name)},
                         {"skipped", step.skipped}});
}

}  // namespace

std::string PathStep::name() const {
    const std::string& what = type.empty() ? site_name : type;
    return label.empty() || what.empty() ? label + what : label + ": " + what;
}

HolderPath find_holder_path(const store::Trace& trace, const PathQuestion& question) {
    TypedSnapshot snapshot(trace, question, DefaultSnapshot::kLargest);
    const NodeId block = block_at(snapshot.graph, trace.process().untagged(question.address));
    if (block == kNoNode) {
        throw Error(
            "no block was at {} in the snapshot {} ({}). `memreel who` lists the blocks that ever were",
            format_address(question.address), describe_trigger(snapshot.chosen.snapshot),
            format_seconds(snapshot.chosen.seconds));
    }
    HolderPath result;
    const OwnerTree owners(snapshot.graph, snapshot.types);
    if (owners.reached.contains(block)) {
        result.steps = steps_to(snapshot, owners, block);
        result.block = result.steps.back();
    } else {
        std::pair<StackId, bool> charged;
        const auto groups =
            group_leaks(snapshot, owners.reached, [&](const LeakGroup& group, std::span<const NodeId> leak) {
                if (std::ranges::find(leak, block) != leak.end()) charged = {group.stack, group.is_cycle};
            });
        result.leak = *std::ranges::find(
            groups, charged, [](const LeakGroup& group) { return std::pair(group.stack, group.is_cycle); });
        result.block = step_of(snapshot, block, snapshot.types.of_block(block));
    }
    result.chosen = std::move(snapshot.chosen);
    return result;
}

Json to_json(const store::Trace& trace, const HolderPath& path) {
    return snapshot_json(path.chosen)
        .add({{"block", step_json(path.block)},
              {"path", Json::array(path.steps, step_json)},
              {"leak", path.leak ? to_json(trace, *path.leak) : Json()}});
}

}  // namespace memreel::query
