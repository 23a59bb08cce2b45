#include "base/size.hpp"
#include "query/address/nearby_history.hpp"
#include "query/seek/parameters.hpp"
#include "query/sites/stacks.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

constexpr size_t kPageBlocks = 50;

query::NearbyHistory asked_history(const Request& request, Range addresses) {
    const auto optional_step = [&](std::string_view name) {
        return request.has(name) ? std::optional<Step>(request.number(name, 0, UINT64_MAX)) : std::nullopt;
    };
    const bool last = request.text("page", "") == "last";
    const std::optional<Step> page = last ? std::nullopt : optional_step("page");
    if (request.has("at")) {
        return query::history_near(
            request.trace(),
            {request.at(), request.heap(), addresses, optional_step("block"), page, last, kPageBlocks},
            request.progress());
    }
    const query::HistoryQuestion question{.heap = request.heap(),
                                          .addresses = addresses,
                                          .last = last ? std::optional<uint64_t>(kPageBlocks) : std::nullopt,
                                          .page = page,
                                          .limit = kPageBlocks};
    return {query::history_of(request.trace(), question, request.progress())};
}

}  // namespace

// The blocks that ever overlapped `size` from `address`, oldest first. `page` is an earlier answer's `next`
// or `previous`. With `at`, one block is chosen, and without `page` the list begins just before that one.
Json who_route(const Request& request) {
    const store::Trace& trace = request.trace();
    const uint64_t size =
        query::resolve_parameter("size", [&] { return parse_size(request.text("size", "1")); });
    const query::NearbyHistory history =
        asked_history(request, Range::sized(request.address("address"), std::max<uint64_t>(size, 1)));

    query::SiteNames names = request.site_names();
    const Json blocks = Json::array(history.lifetimes, [&](const query::BlockLifetime& lifetime) {
        return lifetime_json(trace, names, lifetime);
    });
    return Json::object({{"blocks", blocks},
                         {"next", history.more_since},
                         {"previous", history.earlier_page},
                         {"chosen", history.chosen}});
}

}  // namespace memreel::server
