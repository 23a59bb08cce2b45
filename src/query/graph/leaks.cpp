#include "query/graph/leaks.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/format.hpp"
#include "query/graph/reachability.hpp"
#include "query/sites/old_blocks.hpp"

namespace memreel::query {
namespace {

constexpr size_t kMaxCycleSearch = 10'000;
constexpr size_t kMaxCycleSteps = 9;
// Smaller groups are not worth a word on their missing types.
constexpr uint64_t kNotableShareOfLost = 100;

// Sums the blocks, and adds those that are suppressed to `reached`.
LostTotals divide_blocks(const store::Trace& trace, const Snapshot& graph, const HeapSelection& heaps,
                         std::span<Suppression> rules, NodeSet& reached) {
    const Catalog& catalog = trace.catalog();
    const auto counts = [&](NodeId block) { return heaps.contains(catalog[graph.sites[block]].heap); };
    LostTotals totals;
    for (NodeId block = 0; block < graph.blocks(); ++block) {
        if (!counts(block)) continue;
        const bool is_reachable = reached.contains(block);
        (is_reachable ? totals.reachable_bytes : totals.lost_bytes) += graph.sizes[block];
        ++(is_reachable ? totals.reachable_count : totals.lost_count);
    }
    if (rules.empty() || totals.lost_count == 0) return totals;

    const std::vector<Suppression*> rule_of_site = rules_of_sites(trace, rules);
    std::vector<NodeId> queue;
    for (NodeId block = 0; block < graph.blocks(); ++block) {
        Suppression* rule = rule_of_site[index_of(graph.sites[block])];
        if (rule == nullptr || !reached.insert(block)) continue;
        queue.assign(1, block);
        flood(graph, queue, reached);
        for (const NodeId suppressed : queue) {
            if (!counts(suppressed)) continue;
            Suppression* own = rule_of_site[index_of(graph.sites[suppressed])];
            (own != nullptr ? own : rule)->bytes += graph.sizes[suppressed];
            ++(own != nullptr ? own : rule)->blocks;
            totals.suppressed_bytes += graph.sizes[suppressed];
            ++totals.suppressed_count;
        }
    }
    totals.lost_bytes -= totals.suppressed_bytes;
    totals.lost_count -= totals.suppressed_count;
    return totals;
}

// A lost object with a std::map in it is pointed to by the map's nodes, and one with children by their
// weak pointers. Neither is why it was lost, so neither makes it a cycle.
bool is_kept_by_cycle(TypedSnapshot& snapshot, std::span<const NodeId> leak) {
    for (const NodeId block : leak) {
        for (const uint32_t edge : snapshot.graph.edges_of(block)) {
            if (snapshot.graph.targets[edge] == leak.front() &&
                !snapshot.types.is_back_pointer(snapshot.types.of_block(block), edge))
                return true;
        }
    }
    return false;
}

// Equal for stacks that run through the same source lines, as those of an unrolled loop do.
std::vector<size_t> source_lines_key(const store::Trace& trace, StackId stack) {
    std::vector<size_t> key;
    for (; stack != StackId::kEmpty; stack = trace.catalog()[stack].caller) {
        const FrameId frame = trace.catalog()[stack].frame;
        for (const store::Location& location : trace.frames().locations(frame))
            key.insert(key.end(), {index_of(location.function), index_of(location.file), location.line,
                                   location.line == 0 ? index_of(frame) : 0});
    }
    return key;
}

// The types and members on the shortest way from `head` back to it.
std::vector<std::string> describe_cycle(TypedSnapshot& snapshot, const NodeSet& reached, NodeId head) {
    struct Visit {
        NodeId node;
        LinkId link;
        size_t from;
    };
    BlockTypes& types = snapshot.types;
    std::vector<Visit> visits{{head, types.of_block(head), 0}};
    absl::flat_hash_set<NodeId> seen;
    bool is_closed = false;
    for (size_t at = 0; at < visits.size() && visits.size() < kMaxCycleSearch && !is_closed; ++at) {
        for (const uint32_t edge : snapshot.graph.edges_of(visits[at].node)) {
            const NodeId target = snapshot.graph.targets[edge];
            const LinkId source = visits[at].link;
            if (reached.contains(target) || (target == head && types.is_back_pointer(source, edge))) continue;

            if (!seen.insert(target).second) continue;
            visits.push_back({target, *types.follow(source, edge, false), at});
            is_closed = target == head;
            if (is_closed) break;
        }
    }

    const std::string own_type = types[types[visits.front().link].type];
    if (own_type.empty()) return {};
    std::vector<std::string> steps{own_type};  // backward
    if (!is_closed) steps.emplace_back("…");
    for (size_t at = visits.size() - 1; at != 0; at = visits[at].from) {
        const Link link = types[visits[at].link];
        const Link before = types[visits[visits[at].from].link];
        const auto add = [&](const std::string& name) {
            if (!name.empty() && (steps.size() == 1 || steps.back() != name)) steps.push_back(name);
        };
        if (link.layout.container == nullptr && types[link.type] != own_type) add(types[link.type]);
        // What a closure calls its captures says little.
        if (before.layout.storage != symbols::Storage::kClosure) add(types[link.member]);
    }
    steps.push_back(own_type);
    std::ranges::reverse(steps);
    if (steps.size() > kMaxCycleSteps)
        *steps.erase(steps.begin() + kMaxCycleSteps - 2, steps.end() - 2) = "…";
    return steps;
}

}  // namespace

std::vector<LeakGroup> group_leaks(TypedSnapshot& snapshot, const NodeSet& reached,
                                   const LeakVisitor& visit) {
    const Snapshot& graph = snapshot.graph;
    std::vector<LeakGroup> groups;
    absl::flat_hash_map<std::tuple<StackId, bool, TextId>, size_t> positions;
    absl::flat_hash_map<SiteId, StackId> stack_of_site;
    absl::flat_hash_map<std::vector<size_t>, StackId> stack_of_lines;
    uint64_t lost_bytes = 0;
    for_each_leak(graph, reached, [&](std::span<const NodeId> leak) {
        const NodeId head = leak.front();
        const bool is_cycle = is_kept_by_cycle(snapshot, leak);
        const auto [alike, is_new_site] = stack_of_site.try_emplace(graph.sites[head]);
        if (is_new_site) {
            const StackId own = snapshot.trace.catalog()[graph.sites[head]].stack;
            // One line may allocate several things.
            std::vector<size_t> key = source_lines_key(snapshot.trace, own);
            key.push_back(index_of(snapshot.types[snapshot.types.of_block(head)].type));
            alike->second = stack_of_lines.try_emplace(std::move(key), own).first->second;
        }
        const StackId stack = alike->second;
        // The blocks from before an attach share one stack, and only their types tell them apart.
        const TextId old_type = is_before_attach(snapshot.trace, graph.sites[head])
                                    ? snapshot.types[snapshot.types.of_block(head)].type
                                    : TextId::kEmpty;
        const auto [position, is_new] = positions.try_emplace({stack, is_cycle, old_type}, groups.size());
        if (is_new) {
            const TextId type = snapshot.types[snapshot.types.of_block(head)].type;
            LeakGroup& group =
                groups.emplace_back(LeakGroup{is_cycle, graph.sites[head], stack, snapshot.types[type]});
            if (is_cycle) group.cycle = describe_cycle(snapshot, reached, head);
            if (!graph.addresses.empty()) group.address = graph.addresses[head];
        }
        LeakGroup& group = groups[position->second];
        uint64_t bytes = 0;
        for (const NodeId block : leak) bytes += graph.sizes[block];
        ++group.count;
        group.own_bytes += graph.sizes[head];
        group.bytes += bytes;
        group.blocks += leak.size();
        lost_bytes += bytes;
        if (visit) visit(group, leak);
    });
    std::ranges::stable_sort(groups, {}, [](const LeakGroup& group) {
        return std::tuple(~group.bytes, group.stack, group.is_cycle);
    });
    for (const LeakGroup& group : groups) {
        if (group.bytes >= lost_bytes / kNotableShareOfLost)
            snapshot.note_missing_types(snapshot.types.problem_of_site(group.site));
    }
    return groups;
}

LostTotals lost_totals(const store::Trace& trace, const store::SnapshotRef& snapshot,
                       const HeapSelection& heaps, std::span<Suppression> rules) {
    const Snapshot graph = store::read_snapshot(trace, snapshot);
    NodeSet reached = reachable_nodes(graph);
    LostTotals totals = divide_blocks(trace, graph, heaps, rules, reached);
    totals.by_head.resize(trace.catalog().sites.size());
    for_each_leak(graph, reached, [&](std::span<const NodeId> leak) {
        SiteTotal& head = totals.by_head[index_of(graph.sites[leak.front()])];
        for (const NodeId block : leak) {
            if (!heaps.contains(trace.catalog()[graph.sites[block]].heap)) continue;
            head.live_bytes += graph.sizes[block];
            ++head.live_blocks;
        }
    });
    return totals;
}

Leaks find_leaks(const store::Trace& trace, const LeaksQuestion& question) {
    std::vector<Suppression> rules = read_suppressions(question.suppressions);
    TypedSnapshot snapshot(trace, question, DefaultSnapshot::kLast);
    NodeSet reached = reachable_nodes(snapshot.graph);
    const LostTotals totals = divide_blocks(trace, snapshot.graph, HeapSelection(trace, ""), rules, reached);
    std::vector<LeakGroup> groups = group_leaks(snapshot, reached);
    return {totals, std::move(snapshot.chosen), std::move(groups), std::move(rules)};
}

Json snapshot_json(const ChosenSnapshot& chosen) {
    return Json::object({{"seconds", chosen.seconds},
                         {"trigger", name_of(chosen.snapshot.trigger)},
                         {"distance_seconds", chosen.distance},
                         {"caveats", chosen.caveats}});
}

Json to_json(const store::Trace& trace, const LeakGroup& group) {
    return Json::object({{"kind", group.is_cycle ? "cycle" : "lost"},
                         {"stack", functions_of(trace, group.stack)},
                         {"type", group.type.empty() ? Json() : Json(group.type)},
                         {"count", group.count},
                         {"bytes", group.bytes},
                         {"own_bytes", group.own_bytes},
                         {"blocks", group.blocks},
                         {"cycle", group.cycle},
                         {"address", format_address(group.address)}});
}

Json to_json(const store::Trace& trace, const Leaks& leaks) {
    Json unused = Json::array();
    Json rules = Json::array();
    for (const Suppression& rule : leaks.suppressions) {
        if (rule.blocks == 0) unused.push(rule.pattern);
        rules.push(Json::object({{"pattern", rule.pattern},
                                 {"file", rule.file},
                                 {"line", rule.line},
                                 {"bytes", rule.bytes},
                                 {"count", rule.blocks}}));
    }
    return snapshot_json(leaks.chosen)
        .add({{"lost_bytes", leaks.lost_bytes},
              {"lost_count", leaks.lost_count},
              {"reachable_bytes", leaks.reachable_bytes},
              {"reachable_count", leaks.reachable_count},
              {"suppressed_bytes", leaks.suppressed_bytes},
              {"groups",
               Json::array(leaks.groups, [&](const LeakGroup& group) { return to_json(trace, group); })},
              {"suppressions", rules},
              {"unused_suppressions", unused}});
}

}  // namespace memreel::query
