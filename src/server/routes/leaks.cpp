#include "query/graph/leaks.hpp"
#include "query/resident/resident.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {

// A page of the groups of blocks that no root reaches in a snapshot, the largest first.
Json leaks_route(const Request& request) {
    constexpr size_t kPageGroups = 100;
    const store::Trace& trace = request.trace();
    const query::Leaks leaks = query::find_leaks(trace, {request.snapshot()});
    query::SiteNames names = request.site_names();
    const std::span<const query::LeakGroup> page = page_of(leaks.groups, request.page(), kPageGroups);
    const std::vector<Json> sites = sites_json(trace, names, query::stacks_of(page));
    const auto group_json = [&](const query::LeakGroup& group) {
        const auto short_text = [](const std::string& text) { return clipped(text, 80); };
        return Json::object({{"is_cycle", group.is_cycle},
                             {"site", sites[&group - page.data()]},
                             {"type", clipped(group.type, 160)},
                             {"cycle", Json::array(page_of(group.cycle, 0, 9), short_text)},
                             {"count", group.count},
                             {"own_bytes", group.own_bytes},
                             {"bytes", group.bytes},
                             {"blocks", group.blocks},
                             {"address", address_json(group.address)}});
    };
    return Json::object({{"snapshot", chosen_json(leaks.chosen)},
                         {"lost_bytes", leaks.lost_bytes},
                         {"lost_count", leaks.lost_count},
                         {"reachable_bytes", leaks.reachable_bytes},
                         {"groups", Json::array(page, group_json)},
                         {"first", request.page() * kPageGroups},
                         {"count", leaks.groups.size()}});
}

}  // namespace memreel::server
