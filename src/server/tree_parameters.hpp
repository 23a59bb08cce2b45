#pragma once

#include <string>

#include "query/tree/tree_question.hpp"
#include "server/request.hpp"

namespace memreel::server {

// Reads what the routes about a tree and its nodes share. The blocks come from `show`, `at`, `since`,
// `until`, `heap` and `search`, and the shape from `by`, `hide`, `focus`, `wrappers`, `weight` and `node`.
query::TreeQuestion tree_question(const Request& request);

// A key as `node` has it, where keys are separated by dots.
std::string key_text(query::NodeKey key);

}  // namespace memreel::server
