#include "query/address/address_window.hpp"
#include "query/seek/cursor.hpp"
#include "query/tree/scopes.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {

// The live block that has the most of `size` bytes from `address`, or null.
Json block_route(const Request& request) {
    const store::Trace& trace = request.trace();
    const Catalog& catalog = trace.catalog();
    const Range addresses =
        Range::sized(request.address("address"), request.number("size", 1, UINT64_MAX, 1));
    if (addresses.empty()) return {};
    const query::AddressWindow window =
        query::address_window(trace, request.moment("at", "peak").step,
                              {.heaps = request.owner(), .addresses = addresses}, 1, 0, request.progress());
    if (window.cells[0].occupied == 0) return {};
    const Block& block = window.cells[0].block;
    const Site& site = catalog[block.site];
    const query::Stamp birth = query::stamps_of(trace, {&block.birth, 1})[0];

    const query::ScopesInForce in_force(catalog);
    std::vector<Json> labels;
    const auto label = [&](std::string_view kind, StringId text) {
        if (text != StringId::kEmpty) labels.emplace_back(std::vector{clipped(kind), clipped(catalog[text])});
    };
    label("thread", site.thread_name);
    label("class", site.class_name);
    for (const ScopeId scope : in_force.of(site.scope))
        label(catalog[catalog[scope].kind], catalog[scope].text);
    return object({{"address", address_json(block.address)},
                   {"size", block.size},
                   {"heap", clipped(catalog.name_of(site.heap))},
                   {"allocated", moment_json(trace, {.events = birth.event, .time = birth.time})},
                   {"labels", labels},
                   {"stack", stack_json(trace, site.stack, 200'000)}});
}

}  // namespace memreel::server
