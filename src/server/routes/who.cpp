#include "base/size.hpp"
#include "query/address/address_history.hpp"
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
    const uint64_t size = request.parsed("size", [&] { return parse_size(request.text("size", "1")); });
    query::BlockFilter filter{
        .heaps = request.heaps(),
        .addresses = Range::sized(request.address("address"), std::max<uint64_t>(size, 1))};
    filter.since = request.text("page", "") == "last"
                       ? query::start_of_last_lifetimes(trace, filter, kPageBlocks, request.progress())
                       : request.number("page", 0, UINT64_MAX, 0);
    const query::AddressHistory history =
        query::address_history(trace, filter, kPageBlocks, request.progress());

    query::SiteNames names(trace, {});
    std::vector<Json> blocks;
    for (const query::BlockLifetime& lifetime : history.lifetimes) {
        const Site& site = trace.catalog()[lifetime.block.site];
        const std::optional<query::BlockLifetime::End>& end = lifetime.end;
        blocks.push_back(object({
            {"heap", clipped(trace.catalog().name_of(site.heap))},
            {"address", address_json(lifetime.block.address)},
            {"size", lifetime.block.size},
            {"site", site_text(trace, names.callers(site.stack, kSiteCallers))},
            {"allocated", stamp_json(trace, lifetime.allocated)},
            {"stack", index_of(site.stack)},
            {"ended", end ? object({{"at", stamp_json(trace, end->stamp)},
                                    {"cause", end->cause},
                                    {"stack", index_of(end->stack)}})
                          : Json()},
        }));
    }
    return object({{"blocks", blocks}, {"next", history.more_since}});
}

}  // namespace memreel::server
