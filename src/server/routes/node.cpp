#include <string>

#include "server/describe.hpp"
#include "server/routes.hpp"
#include "server/tree_parameters.hpp"

namespace memreel::server {

// One node of a tree: its whole name, its figures, its source lines and its heaviest stack.
Json node_route(const Request& request) {
    constexpr size_t kMaxLines = 200;
    const auto [trace, question] = sided_question(request);
    const query::NodeDetails node = query::details_of_node(trace, question, request.progress());

    BoundedList lines(200'000);
    for (const auto& [file, line, bytes, count] : page_of(node.lines, 0, kMaxLines)) {
        lines.add(Json::object(
            {{"file", trace.frames()[file]}, {"line", line}, {"bytes", bytes}, {"count", count}}));
    }
    const std::string name = node.name.value_or("Not in this tree");
    query::SiteNames names(trace, request.workspace().wrappers);
    return Json::object({
        {"name", brief(name)},
        {"whole", clipped(name, 50'000)},
        {"bytes", node.bytes},
        {"count", node.count},
        {"lines", lines.values()},
        {"heaviest", node.heaviest_stack ? stack_json(trace, names, *node.heaviest_stack, 200'000) : Json()},
    });
}

}  // namespace memreel::server
