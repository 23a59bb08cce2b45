#include "query/tree/compared_tree.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"
#include "server/tree_parameters.hpp"

namespace memreel::server {
namespace {

constexpr size_t kMaxNodes = 6000;
constexpr size_t kMaxDepth = 1000;
constexpr size_t kPageChildren = 200;

// The names of an answer, each sent once.
class NameTable {
public:
    size_t add(const query::TreeNode& node) {
        const auto [known, added] =
            positions_.try_emplace(std::pair(query::key_of(node.name), node.axis), names_.size());
        if (added) {
            names_.emplace_back(std::vector<Json>{
                key_text(known->first.first),
                query::names_functions(node.axis) ? brief(node.name) : clipped(node.name, 160),
                query::axis_name(node.axis)});
        }
        return known->second;
    }
    const std::vector<Json>& names() const { return names_; }

private:
    absl::flat_hash_map<std::pair<query::NodeKey, query::AxisKind>, size_t> positions_;
    std::vector<Json> names_;
};

// A node is [depth, name, bytes, count, pruned children, their bytes, their count], and with a
// baseline the other trace's bytes and count.
Json tree_json(const query::ComparedTree& tree) {
    const std::span<const query::TreeNode> nodes = tree.nodes();
    const std::vector<query::ForeignNode> other = tree.counterparts();
    NameTable names;
    std::vector<std::vector<uint64_t>> rows;
    for (size_t i = 0; i < nodes.size(); ++i) {
        const query::TreeNode& node = nodes[i];
        rows.push_back({node.depth, names.add(node), node.bytes, node.count, node.pruned.children,
                        node.pruned.bytes, node.pruned.count});
        if (!other.empty()) rows.back().insert(rows.back().end(), {other[i].bytes, other[i].count});
    }
    BoundedList above(50'000);
    for (const std::string& name : tree.path()) above.add(brief(name));
    return Json::object({{"path", above.values()}, {"names", names.names()}, {"nodes", rows}});
}

}  // namespace

// The tree below `node`, without what would be narrower than one of `columns`; or with `page`, some
// of its children, however small. With a baseline, `side` says whose tree it is.
Json tree_route(const Request& request) {
    query::TreeQuestion question = tree_question(request);
    query::TreeShape& shape = question.shape;
    shape.depth = request.has("page") ? 1 : kMaxDepth;
    shape.first_child = request.page() * kPageChildren;
    shape.most_children = request.has("page") ? kPageChildren : kMaxNodes;
    shape.least_share =
        request.has("page") ? 0 : 1 / static_cast<double>(request.number("columns", 1, 4096, 500));

    std::optional<query::Baseline> baseline;
    if (const store::Trace* old_trace = request.workspace().baseline.get()) {
        baseline.emplace(query::Baseline{*old_trace, request.text("baseline_at", "peak"),
                                         request.choice("side", {"new", "old"}) == "old"});
    }

    query::ComparedTree tree(request.trace(), question, baseline, request.progress());
    for (size_t limit = kMaxNodes;; limit /= 2) {
        tree.keep_heaviest(limit);
        Json answer = tree_json(tree);
        if (answer.text().size() <= kMaxListBytes) return answer;
    }
}

}  // namespace memreel::server
