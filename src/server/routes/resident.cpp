#include "query/resident/resident.hpp"

#include "query/resident/resident_samples.hpp"
#include "query/sites/stacks.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

template <class Value>
std::span<const Value> first_few(const std::vector<Value>& values) {
    constexpr size_t kListed = 15;
    return page_of(values, 0, kListed);
}

Json states_json(const query::ResidentMemory& memory, const PageStates& states) {
    return Json::object({{"private_bytes", memory.private_bytes()},
                         {"shared_bytes", states.shared_bytes},
                         {"huge_bytes", states.huge_bytes},
                         {"lazily_freed_bytes", states.lazily_freed_bytes},
                         {"swapped_bytes", states.swapped_bytes}});
}

}  // namespace

// Where the resident memory is at the sample nearest to `at`, or why that is not known.
Json resident_route(const Request& request) {
    const store::Trace& trace = request.trace();
    if (const std::string why = query::why_no_residency(trace); !why.empty())
        return Json::object({{"unknown", why}});
    const query::ResidentMemory memory =
        query::resident_memory_of(trace, {request.at(), request.heap()}, request.progress());
    const ResidencySummary& sample = memory.sample;

    query::SiteNames names = request.site_names();
    std::vector<Json> parts;
    for (const query::ResidentMemory::Part& part : memory.parts) {
        std::vector<Json> sites = sites_json(trace, names, query::stacks_of(first_few(part.details)));
        std::vector<Json> details;
        for (const auto& [name, stack, bytes] : first_few(part.details)) {
            Json detail =
                stack ? sites[details.size()]
                      : Json::object({{"name", clipped(name)}, {"calls", Json::array()}, {"stack", Json()}});
            details.push_back(detail.add("bytes", bytes));
        }
        parts.push_back(Json::object({{"kind", index_of(part.kind)},
                                      {"name", query::name_of(part.kind)},
                                      {"bytes", part.bytes},
                                      {"details", details}}));
    }
    const auto ranked_json = [&](const std::vector<query::ResidentMemory::Site>& sites,
                                 uint64_t query::ResidentMemory::Site::*figure) {
        std::vector<Json> list = sites_json(trace, names, query::stacks_of(first_few(sites)));
        for (size_t i = 0; i < list.size(); ++i)
            list[i].add({{"bytes", sites[i].*figure}, {"live_bytes", sites[i].live_bytes}});
        return list;
    };
    return Json::object({
        {"unknown", Json()},
        {"seconds", trace.seconds(sample.time)},
        {"largest_seconds", trace.seconds(query::largest_sample(trace).time)},
        {"resident_bytes", sample.resident_bytes},
        {"program_bytes", sample.program_bytes()},
        {"states", memory.states ? states_json(memory, *memory.states) : Json()},
        {"heap_bytes", sample.live_bytes},
        {"unexplained_bytes", memory.unexplained_bytes},
        {"parts", parts},
        {"pinning", ranked_json(memory.pinning, &query::ResidentMemory::Site::pinned_bytes)},
        {"untouched", ranked_json(memory.untouched, &query::ResidentMemory::Site::untouched_bytes)},
        {"remedies", memory.remedies},
        {"caveats", memory.caveats},
    });
}

}  // namespace memreel::server
