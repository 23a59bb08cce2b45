#include "cli/text/block_json.hpp"

#include "base/format.hpp"
#include "query/sites/stacks.hpp"

namespace memreel::cli {
namespace {

Json stamp_json(const store::Trace& trace, const query::Stamp& stamp, StackId stack) {
    return Json::object({{"seconds", trace.seconds(stamp.time)},
                         {"event", stamp.event},
                         {"thread", index_of(stamp.thread)},
                         {"stack", query::functions_of(trace, stack)}});
}

}  // namespace

Json block_json(const store::Trace& trace, const query::BlockLifetime& lifetime) {
    const Site& site = trace.catalog()[lifetime.block.site];
    const std::optional<query::BlockLifetime::End>& end = lifetime.end;
    Json json = Json::object(
        {{"heap", trace.catalog().name_of(site.heap)},
         {"address", format_address(lifetime.block.address)},
         {"size", lifetime.block.size},
         {"allocated", stamp_json(trace, lifetime.allocated, site.stack)},
         {"freed", end ? stamp_json(trace, end->stamp, end->stack).add("cause", end->cause) : Json()}});
    if (lifetime.placed != lifetime.allocated) json.add("placed", stamp_json(trace, lifetime.placed, {}));
    return json;
}

}  // namespace memreel::cli
