#pragma once

#include "query/tree/tree_search.hpp"
#include "server/request.hpp"

namespace memreel::server {

// What the routes about a tree and its nodes share: `by`, `hide`, `focus`, `wrappers`, `weight`,
// `search`, `node`, and for the blocks `show`, `at`, `since`, `until` and `heap`.
class TreeQuestion {
public:
    explicit TreeQuestion(const Request& request);

    const query::TreeShape& shape() const { return shape_; }
    // The keys that lead to `node`.
    std::span<const query::NodeKey> path() const { return path_; }

    std::vector<query::BlockGroup> groups() const;
    // Those of the baseline, at `baseline_at`.
    std::vector<query::BlockGroup> baseline_groups() const;
    // The sites that have blocks in `node` at any time. An axis of sizes does not divide a site.
    std::vector<SiteId> sites() const;

private:
    std::vector<query::BlockGroup> searched(const store::Trace& trace,
                                            std::vector<query::BlockGroup> groups) const;

    const Request& request_;
    query::TreeShape shape_;
    std::vector<query::NodeKey> path_;
    std::string show_;
};

// As `node` has it, where keys are separated by dots.
std::string key_text(query::NodeKey key);

}  // namespace memreel::server
