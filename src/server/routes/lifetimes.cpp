#include "query/lifetimes/lifetime_sites.hpp"
#include "server/routes.hpp"
#include "server/tree_parameters.hpp"

namespace memreel::server {
namespace {

Json tallies_json(std::span<const query::Tally> tallies) {
    std::vector<Json> list;
    for (const query::Tally& tally : tallies)
        list.push_back(Json::object({{"count", tally.count}, {"bytes", tally.bytes}}));
    return list;
}

}  // namespace

// All blocks that a node's sites ever allocated, by the classes of query/lifetimes/lifetimes.hpp. The last
// lifetime is that of the blocks that never ended.
Json lifetimes_route(const Request& request) {
    const auto [trace, tree] = sided_question(request);
    const query::LifetimesQuestion question{.heap = request.heap(), .node = tree, .limit = 0};
    const query::Lifetimes found = query::lifetimes_of(trace, question, request.progress()).lifetimes;
    std::vector<query::Tally> lifetimes(found.by_lifetime.begin(), found.by_lifetime.end());
    lifetimes.push_back(found.never_ended);
    return Json::object({{"lifetimes", tallies_json(lifetimes)}, {"sizes", tallies_json(found.by_size)}});
}

}  // namespace memreel::server
