#include <optional>
#include <vector>

#include "query/address/window_question.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {

// The live block that has the most of the `size` bytes from `address`, or null.
Json block_route(const Request& request) {
    const store::Trace& trace = request.trace();
    const Range addresses =
        Range::sized(request.address("address"), request.number("size", 1, UINT64_MAX, 1));
    if (addresses.empty()) return {};
    const std::optional<query::BlockDetails> found = query::block_at(
        trace, {request.at(), request.heap(), request.optional_text("owner"), addresses}, request.progress());
    if (!found) return {};

    const Site& site = trace.catalog()[found->block.site];
    const Json labels = Json::array(found->labels, [](const auto& label) {
        return std::vector{clipped(label.first), clipped(label.second)};
    });
    query::SiteNames names = request.site_names();
    return Json::object({
        {"address", address_json(found->block.address)},
        {"size", found->block.size},
        {"heap", clipped(trace.catalog().name_of(site.heap))},
        {"allocated", moment_json(trace, {.events = found->allocated.event, .time = found->allocated.time})},
        {"labels", labels},
        {"stack", stack_json(trace, names, site.stack, 200'000)},
    });
}

}  // namespace memreel::server
