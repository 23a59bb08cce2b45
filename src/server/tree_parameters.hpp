#pragma once

#include <string>

#include "query/diff/baseline.hpp"
#include "server/request.hpp"

namespace memreel::server {

// Reads what the routes about a tree and its nodes share. The blocks come from `show`, `at`, `since`,
// `until`, `heap`, `search` and the filters, and the shape from `by`, `hide`, `focus`, `wrappers`, `weight`
// and `node`.
query::TreeQuestion tree_question(const Request& request);

// From `baseline_at`, where `cursor` is the counterpart of `at`, and `side`.
std::optional<query::Baseline> baseline_of(const Request& request);

// The question about one node, for the trace that `side` names.
struct SidedQuestion {
    const store::Trace& trace;
    query::TreeQuestion tree;
};
SidedQuestion sided_question(const Request& request);

// A key as `node` has it, where keys are separated by dots.
std::string key_text(query::NodeKey key);

}  // namespace memreel::server
