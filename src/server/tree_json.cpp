#include "server/tree_json.hpp"

#include <absl/container/flat_hash_map.h>

#include <utility>
#include <vector>

#include "server/describe.hpp"
#include "server/tree_parameters.hpp"

namespace memreel::server {
namespace {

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

}  // namespace

// A node is [depth, name, bytes, count, pruned children, their bytes, their count], and with a
// baseline the other trace's bytes and count.
Json tree_json(std::span<const std::string> path, std::span<const query::TreeNode> nodes,
               std::span<const query::ForeignNode> counterparts) {
    NameTable names;
    std::vector<std::vector<uint64_t>> rows;
    for (size_t i = 0; i < nodes.size(); ++i) {
        const query::TreeNode& node = nodes[i];
        rows.push_back({node.depth, names.add(node), node.bytes, node.count, node.pruned.children,
                        node.pruned.bytes, node.pruned.count});
        if (!counterparts.empty())
            rows.back().insert(rows.back().end(), {counterparts[i].bytes, counterparts[i].count});
    }
    BoundedList above(50'000);
    for (const std::string& name : path) above.add(brief(name));
    return Json::object({{"path", above.values()}, {"names", names.names()}, {"nodes", rows}});
}

Json fitted_tree_json(query::ComparedTree& tree, size_t max_bytes) {
    for (size_t limit = kMaxNodes;; limit /= 2) {
        tree.keep_heaviest(limit);
        Json answer = tree_json(tree.path(), tree.nodes(), tree.counterparts());
        if (answer.text().size() <= max_bytes || limit == 1) return answer;
    }
}

}  // namespace memreel::server
