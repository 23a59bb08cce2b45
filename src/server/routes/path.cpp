#include "query/graph/holder_path.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {

// The clearest path in a snapshot from a root to the block at `address`. A lost block has no steps.
Json path_route(const Request& request) {
    const query::HolderPath path =
        query::find_holder_path(request.trace(), {request.snapshot(), request.address("address")});
    const auto step_json = [](const query::PathStep& step) {
        return Json::object({{"name", clipped(step.name())},
                             {"site", clipped(step.site_name)},
                             {"address", address_json(step.address)},
                             {"size", step.size},
                             {"skipped", step.skipped}});
    };
    BoundedList steps(kMaxListBytes);
    for (const query::PathStep& step : path.steps) steps.add(step_json(step));
    return Json::object({{"snapshot", chosen_json(path.chosen)},
                         {"block", step_json(path.block)},
                         {"steps", steps.values()}});
}

}  // namespace memreel::server
