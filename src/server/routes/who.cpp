#include "base/size.hpp"
#include "query/address/address_history.hpp"
#include "query/seek/parameters.hpp"
#include "query/sites/stacks.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

constexpr size_t kPageBlocks = 50;

Json stamp_json(const store::Trace& trace, const query::Stamp& stamp) {
    return moment_json(trace, {.events = stamp.event, .time = stamp.time});
}

}  // namespace

// The blocks that ever overlapped `size` from `address`, oldest first. `page` is an earlier answer's `next`.
Json who_route(const Request& request) {
    const store::Trace& trace = request.trace();
    const uint64_t size =
        query::resolve_parameter("size", [&] { return parse_size(request.text("size", "1")); });
    query::HistoryQuestion question{
        .heap = request.heap(),
        .addresses = Range::sized(request.address("address"), std::max<uint64_t>(size, 1)),
        .limit = kPageBlocks};
    if (request.text("page", "") == "last") {
        question.last = kPageBlocks;
    } else {
        question.page = request.number("page", 0, UINT64_MAX, 0);
    }
    const query::AddressHistory history = query::history_of(trace, question, request.progress());

    query::SiteNames names = request.site_names();
    std::vector<Json> blocks;
    for (const query::BlockLifetime& lifetime : history.lifetimes) {
        const Site& site = trace.catalog()[lifetime.block.site];
        const std::optional<query::BlockLifetime::End>& end = lifetime.end;
        blocks.push_back(Json::object({
            {"heap", clipped(trace.catalog().name_of(site.heap))},
            {"address", address_json(lifetime.block.address)},
            {"size", lifetime.block.size},
            {"site", site_text(trace, names.callers(site.stack, kSiteCallers))},
            {"allocated", stamp_json(trace, lifetime.allocated)},
            {"stack", index_of(site.stack)},
            {"ended", end ? Json::object({{"at", stamp_json(trace, end->stamp)},
                                          {"cause", end->cause},
                                          {"stack", index_of(end->stack)}})
                          : Json()},
        }));
    }
    return Json::object({{"blocks", blocks}, {"next", history.more_since}});
}

}  // namespace memreel::server
