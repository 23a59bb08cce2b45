#include "query/summary/lifetimes.hpp"
#include "server/routes.hpp"
#include "server/tree_question.hpp"

namespace memreel::server {
namespace {

Json tallies_json(std::span<const query::Tally> tallies) {
    std::vector<Json> list;
    for (const query::Tally& tally : tallies)
        list.push_back(object({{"count", tally.count}, {"bytes", tally.bytes}}));
    return list;
}

}  // namespace

// All blocks that a node's sites ever allocated, by the classes of query/summary/lifetimes.hpp. The last
// lifetime is that of the blocks that never ended.
Json lifetimes_route(const Request& request) {
    const query::LifetimeOptions options{.sites = TreeQuestion(request).sites()};
    const query::Lifetimes found =
        options.sites.empty()
            ? query::Lifetimes{}
            : query::measure_lifetimes(request.trace(), request.heaps(), options, request.progress());
    std::vector<query::Tally> lifetimes(found.by_lifetime.begin(), found.by_lifetime.end());
    lifetimes.push_back(found.never_ended);
    return object({{"lifetimes", tallies_json(lifetimes)}, {"sizes", tallies_json(found.by_size)}});
}

}  // namespace memreel::server
