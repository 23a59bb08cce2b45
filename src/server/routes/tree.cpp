#include "server/describe.hpp"
#include "server/routes.hpp"
#include "server/tree_question.hpp"

namespace memreel::server {
namespace {

constexpr size_t kMaxNodes = 6000;
constexpr size_t kMaxDepth = 1000;
constexpr size_t kPageChildren = 200;

bool is_function(query::AxisKind axis) {
    return axis == query::AxisKind::kStack || axis == query::AxisKind::kCallers ||
           axis == query::AxisKind::kFunction;
}

// The names of an answer, each sent once.
class NameTable {
public:
    size_t add(const query::TreeNode& node) {
        const auto [known, added] =
            positions_.try_emplace(std::pair(query::key_of(node.name), node.axis), names_.size());
        if (added) {
            names_.emplace_back(
                std::vector<Json>{key_text(known->first.first),
                                  is_function(node.axis) ? brief(node.name) : clipped(node.name, 160),
                                  query::axis_names()[index_of(node.axis)]});
        }
        return known->second;
    }
    const std::vector<Json>& names() const { return names_; }

private:
    absl::flat_hash_map<std::pair<query::NodeKey, query::AxisKind>, size_t> positions_;
    std::vector<Json> names_;
};

// Keeps the `most` heaviest nodes. No child outweighs its parent, so they are still a tree.
void keep_heaviest(std::vector<query::TreeNode>& nodes, size_t most, bool by_count) {
    if (nodes.size() <= most) return;
    const auto rank = [&](size_t i) {
        return std::tuple(~(by_count ? nodes[i].count : nodes[i].bytes), nodes[i].depth, i);
    };
    std::vector<std::invoke_result_t<decltype(rank), size_t>> ranks;
    for (size_t i = 0; i < nodes.size(); ++i) ranks.push_back(rank(i));
    std::ranges::nth_element(ranks, ranks.begin() + static_cast<ptrdiff_t>(most));

    std::vector<query::TreeNode> kept;
    std::vector<size_t> ancestors;
    for (size_t i = 0; i < nodes.size(); ++i) {
        const query::TreeNode& node = nodes[i];
        if (node.depth > ancestors.size()) continue;
        ancestors.resize(node.depth);
        if (rank(i) < ranks[most]) {
            ancestors.push_back(kept.size());
            kept.push_back(node);
            continue;
        }
        query::TreeNode::Pruned& pruned = kept[ancestors.back()].pruned;
        pruned = {pruned.children + 1, pruned.bytes + node.bytes, pruned.count + node.count};
    }
    nodes = std::move(kept);
}

// What another trace has in the place of each node.
std::vector<query::ForeignNode> counterparts(const store::Trace& other,
                                             std::span<const query::BlockGroup> groups,
                                             const TreeQuestion& question,
                                             std::span<const query::TreeNode> nodes) {
    std::vector<query::ForeignNode> foreign(1);
    for (const query::NodeKey key : question.path()) foreign.push_back({foreign.size() - 1, key});
    std::vector<size_t> ancestors{foreign.size() - 1};
    for (const query::TreeNode& node : nodes.subspan(1)) {
        ancestors.resize(node.depth);
        foreign.push_back({ancestors.back(), query::key_of(node.name)});
        ancestors.push_back(foreign.size() - 1);
    }
    query::weigh_nodes(other, groups, question.shape(), foreign);
    foreign.erase(foreign.begin(), foreign.end() - static_cast<ptrdiff_t>(nodes.size()));
    return foreign;
}

// A node is [depth, name, bytes, count, pruned children, their bytes, their count], and with a
// baseline the other trace's bytes and count.
Json tree_json(std::span<const std::string> path, std::span<const query::TreeNode> nodes,
               std::span<const query::ForeignNode> other) {
    NameTable names;
    std::vector<std::vector<uint64_t>> rows;
    for (size_t i = 0; i < nodes.size(); ++i) {
        const query::TreeNode& node = nodes[i];
        rows.push_back({node.depth, names.add(node), node.bytes, node.count, node.pruned.children,
                        node.pruned.bytes, node.pruned.count});
        if (!other.empty()) rows.back().insert(rows.back().end(), {other[i].bytes, other[i].count});
    }
    BoundedList above(50'000);
    for (const std::string& name : path) above.add(brief(name));
    return object({{"path", above.values()}, {"names", names.names()}, {"nodes", rows}});
}

}  // namespace

// The tree below `node`, without what would be narrower than one of `columns`; or with `page`, some
// of its children, however small. With a baseline, `side` says whose tree it is.
Json tree_route(const Request& request) {
    const TreeQuestion question(request);
    query::TreeShape shape = question.shape();
    shape.depth = request.has("page") ? 1 : kMaxDepth;
    shape.first_child = request.number("page", 0, UINT32_MAX, 0) * kPageChildren;
    shape.most_children = request.has("page") ? kPageChildren : kMaxNodes;
    shape.least_share =
        request.has("page") ? 0 : 1 / static_cast<double>(request.number("columns", 1, 4096, 500));

    std::pair<const store::Trace*, std::vector<query::BlockGroup>> drawn{&request.trace(), question.groups()};
    std::pair<const store::Trace*, std::vector<query::BlockGroup>> other;
    if (const store::Trace* baseline = request.workspace().baseline.get()) {
        other = {baseline, question.baseline_groups()};
        if (request.choice("side", {"new", "old"}) == "old") std::swap(drawn, other);
    }
    if (!question.path().empty()) {
        query::Subtree subtree = query::find_subtree(*drawn.first, drawn.second, shape, question.path());
        shape.path = std::move(subtree.path);
        drawn.second = std::move(subtree.groups);
    }

    std::vector<query::TreeNode> nodes;
    query::walk_tree(
        *drawn.first, drawn.second, shape, [&](const query::TreeNode& node) { nodes.push_back(node); },
        request.progress());
    for (size_t most = kMaxNodes;; most /= 2) {
        keep_heaviest(nodes, most, shape.by_count);
        Json answer =
            tree_json(shape.path, nodes,
                      other.first != nullptr ? counterparts(*other.first, other.second, question, nodes)
                                             : std::vector<query::ForeignNode>());
        if (answer.text().size() <= kMaxListBytes) return answer;
    }
}

}  // namespace memreel::server
