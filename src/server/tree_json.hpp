// A Tree of web/src/model/api.ts.
#pragma once

#include <span>
#include <string>

#include "base/json.hpp"
#include "query/diff/compared_tree.hpp"

namespace memreel::server {

// The most that one answer has.
inline constexpr size_t kMaxNodes = 6000;
inline constexpr size_t kMaxDepth = 1000;

// `path` has the names on the way to the first node. `counterparts` is empty without a baseline.
Json tree_json(std::span<const std::string> path, std::span<const query::TreeNode> nodes,
               std::span<const query::ForeignNode> counterparts);

// Prunes the tree until its text has at most `max_bytes`, or only the root is left.
Json fitted_tree_json(query::ComparedTree& tree, size_t max_bytes);

}  // namespace memreel::server
