#include "query/tree/tree_question.hpp"

#include <absl/strings/match.h>

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "query/graph/snapshot_groups.hpp"
#include "query/seek/parameters.hpp"

namespace memreel::query {
namespace {

// Blocks go on ageing between a moment's last event and the time that was asked for.
Ticks clock_at(const store::Trace& trace, const TreeQuestion& question, const Moment& at) {
    const Ticks end = trace.current_until();
    if (const std::optional<Ticks> stated = stated_time(trace, question.time()))
        return std::min(*stated, end);
    return absl::EqualsIgnoreCase(question.time(), "end") ? end : at.time;
}

// The tree from `Everything`, whatever node the question names.
Tree whole_tree(const store::Trace& trace, const TreeQuestion& question, const Progress& progress) {
    const HeapSelection heaps = heap_parameter(trace, question.heap);
    Tree tree{.at = time_parameter(trace, question.time(), heaps), .shape = question.shape};
    if (question.since) tree.since = bound_parameter(trace, *question.since, heaps, "since");
    if (question.until) tree.until = bound_parameter(trace, *question.until, heaps, "until");
    BlockFilter filter{heaps, tree.since ? tree.since->step : 0, tree.until ? tree.until->step : UINT64_MAX,
                       question.addresses};
    std::optional<TypedSnapshot> snapshot;
    if (needs_snapshot(question.shape.axes)) {
        if (question.measure != Measure::kLive)
            throw Error(
                "reachability, holder and type are known only for the live blocks of a snapshot, not for all "
                "that were allocated");
        snapshot.emplace(trace, SnapshotQuestion{question.at, question.shape.frames.wrappers},
                         DefaultSnapshot::kLargest);
        tree.at = at_step(trace, snapshot->chosen.snapshot.step);
    }

    Grouping grouping{size_detail_for(question.shape.axes)};
    if (needs_ages(question.shape.axes))
        grouping.ages.emplace(trace,
                              snapshot ? snapshot->chosen.snapshot.time : clock_at(trace, question, tree.at));
    const bool is_live = question.measure == Measure::kLive;
    if (!is_live) filter.until = std::min(filter.until, tree.at.step);
    const BlockSelection selection(trace, filter, question.criteria, {},
                                   is_live ? std::optional(tree.at.step) : std::nullopt, progress);
    if (snapshot) {
        tree.groups = group_snapshot_blocks(*snapshot, selection, grouping);
        tree.snapshot = std::move(snapshot->chosen);
    } else {
        tree.groups = group_blocks(trace, tree.at.step, question.measure, selection, grouping, progress);
    }
    if (!question.search.empty())
        tree.groups = search_groups(trace, tree.groups, question.shape, question.search);
    return tree;
}

std::vector<NodeDetails::Line> source_lines_of(const Subtree& subtree) {
    std::map<std::pair<store::NameId, uint32_t>, NodeDetails::Line> sums;
    for (size_t i = 0; i < subtree.groups.size(); ++i) {
        const Label& label = subtree.labels[i];
        if (label.file == store::NameId::kNone) continue;
        NodeDetails::Line& sum = sums[{label.file, label.line}];
        sum = {label.file, label.line, sum.bytes + subtree.groups[i].bytes,
               sum.count + subtree.groups[i].count};
    }
    std::vector<NodeDetails::Line> lines;
    lines.reserve(sums.size());
    for (const auto& [place, sum] : sums) lines.push_back(sum);
    std::ranges::stable_sort(lines, std::greater(),
                             [](const NodeDetails::Line& line) { return std::pair(line.bytes, line.count); });
    return lines;
}

}  // namespace

Tree tree_of(const store::Trace& trace, const TreeQuestion& question, const Progress& progress) {
    Tree tree = whole_tree(trace, question, progress);
    if (question.node.empty()) return tree;
    Subtree subtree = find_subtree(trace, tree.groups, question.shape, question.node);
    tree.shape.path = std::move(subtree.path);
    tree.groups = std::move(subtree.groups);
    return tree;
}

std::vector<TreeNode> nodes_of(const store::Trace& trace, const Tree& tree, const Progress& progress) {
    std::vector<TreeNode> nodes;
    const auto keep = [&](const TreeNode& node) { nodes.push_back(node); };
    walk_tree(trace, tree.groups, tree.shape, keep, progress);
    return nodes;
}

bool spans_heaps(const store::Trace& trace, const Tree& tree) {
    const Catalog& catalog = trace.catalog();
    const auto heap_of_group = [&](const BlockGroup& group) { return catalog[group.site].heap; };
    return catalog.may_nest_heaps() &&
           std::ranges::adjacent_find(tree.groups, std::not_equal_to(), heap_of_group) != tree.groups.end();
}

std::vector<SiteId> sites_of_node(const store::Trace& trace, const TreeQuestion& question,
                                  const Progress& progress) {
    // Sizes and ages are known only from a scan of the blocks, and holders from a snapshot, so with such an
    // axis the question's own blocks stand in.
    const bool by_block = size_detail_for(question.shape.axes) != SizeDetail::kNone ||
                          needs_ages(question.shape.axes) || needs_snapshot(question.shape.axes);
    const TreeQuestion ever{.heap = question.heap,
                            .measure = Measure::kAllocated,
                            .search = question.search,
                            .shape = question.shape,
                            .criteria = {.threads = question.criteria.threads}};
    const Tree tree = whole_tree(trace, by_block ? question : ever, progress);
    const Subtree subtree = find_subtree(trace, tree.groups, question.shape, question.node);
    std::vector<SiteId> sites;
    sites.reserve(subtree.groups.size());
    for (const BlockGroup& group : subtree.groups) sites.push_back(group.site);
    std::ranges::sort(sites);
    sites.erase(std::unique(sites.begin(), sites.end()), sites.end());
    return sites;
}

NodeDetails details_of_node(const store::Trace& trace, const TreeQuestion& question,
                            const Progress& progress) {
    const Subtree subtree =
        find_subtree(trace, whole_tree(trace, question, progress).groups, question.shape, question.node);
    NodeDetails details{.lines = source_lines_of(subtree)};
    for (const BlockGroup& group : subtree.groups) {
        details.bytes += group.bytes;
        details.count += group.count;
    }
    std::vector<std::string> path = subtree.path;
    if (subtree.groups.empty()) {
        // The node is empty now, but blocks of another time may give its name.
        std::vector<BlockGroup> ever;
        for (const SiteId site : sites_of_node(trace, question, progress)) ever.push_back({site});
        path = find_subtree(trace, ever, question.shape, question.node).path;
    } else {
        const BlockGroup& heaviest = *std::ranges::max_element(subtree.groups, {}, &BlockGroup::bytes);
        details.heaviest_stack = trace.catalog()[heaviest.site].stack;
    }
    if (path.size() == question.node.size()) details.name = path.empty() ? "Everything" : path.back();
    return details;
}

}  // namespace memreel::query
