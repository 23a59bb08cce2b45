#include "server/describe.hpp"
#include "server/routes.hpp"
#include "server/tree_json.hpp"
#include "server/tree_parameters.hpp"

namespace memreel::server {

// The tree below `node`, without what would be narrower than one of `columns`; or with `page`, some
// of its children, however small. With a baseline, `side` says whose tree it is.
Json tree_route(const Request& request) {
    constexpr size_t kPageChildren = 200;
    query::TreeQuestion question = tree_question(request);
    query::TreeShape& shape = question.shape;
    shape.depth = request.has("page") ? 1 : kMaxDepth;
    shape.first_child = request.page() * kPageChildren;
    shape.most_children = request.has("page") ? kPageChildren : kMaxNodes;
    shape.least_share =
        request.has("page") ? 0 : 1 / static_cast<double>(request.number("columns", 1, 4096, 500));

    query::ComparedTree tree(request.trace(), question, baseline_of(request), request.progress());
    return fitted_tree_json(tree, kMaxListBytes);
}

}  // namespace memreel::server
