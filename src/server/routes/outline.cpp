#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <algorithm>
#include <array>

#include "query/tree/outline.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"
#include "server/tree_json.hpp"
#include "server/tree_parameters.hpp"

namespace memreel::server {
namespace {

// They are in hex, with dots between them.
std::vector<query::NodeNumber> node_numbers(const Request& request, std::string_view name) {
    const std::string text = request.text(name, "");
    std::vector<query::NodeNumber> numbers;
    for (const auto& part : absl::StrSplit(text, '.', absl::SkipEmpty())) {
        uint32_t number = 0;
        if (!absl::SimpleHexAtoi(part, &number))
            throw Error("{}: '{}' is not a node", name, std::string(part));
        numbers.push_back(query::NodeNumber{number});
    }
    return numbers;
}

}  // namespace

// The rows of the tree below `node` as a table has them. `opened` and `closed` name nodes, and `more` names a
// node once for each further page of its children.
Json outline_route(const Request& request) {
    constexpr std::array<std::string_view, 5> kOrders = {"bytes", "count", "self", "change", "name"};
    const std::string order = request.choice("order", {"bytes", "count", "self", "change", "name"});
    query::OutlineQuestion question{.tree = tree_question(request),
                                    .order = static_cast<query::OutlineQuestion::Order>(
                                        std::ranges::find(kOrders, order) - kOrders.begin()),
                                    .reversed = request.flag("reversed")};
    question.tree.shape.depth = kMaxDepth;
    for (const query::NodeNumber node : node_numbers(request, "opened")) question.opened.insert(node);
    for (const query::NodeNumber node : node_numbers(request, "closed")) question.closed.insert(node);
    for (const query::NodeNumber node : node_numbers(request, "more")) ++question.pages[node];

    const query::Outline outline(request.trace(), question, baseline_of(request), request.progress());
    for (size_t limit = kMaxNodes;; limit /= 2) {
        const query::OutlineRows rows = outline.rows(limit / 2, limit);
        Json answer = tree_json(outline.path(), rows.nodes, rows.counterparts);
        if (answer.text().size() > kMaxListBytes) continue;
        const bool full = limit < kMaxNodes || rows.nodes.size() >= limit / 2;
        return answer.add("full", full);
    }
}

}  // namespace memreel::server
