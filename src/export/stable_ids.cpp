#include "export/stable_ids.hpp"

#include <xxhash.h>

namespace memreel::exports {
namespace {

uint64_t chained(uint64_t seed, std::string_view text) { return XXH64(text.data(), text.size(), seed); }

}  // namespace

StableIds::StableIds(const store::Trace& trace, Announce announce)
    : trace_(trace), names_(trace), announce_(std::move(announce)), paths_(trace.catalog().stacks.size()) {}

uint64_t StableIds::of(StackId stack) {
    const Catalog& catalog = trace_.catalog();
    std::vector<StackId> unknown;
    for (StackId at = stack; at != StackId::kEmpty && paths_[index_of(at)].depth == 0;
         at = catalog[at].caller)
        unknown.push_back(at);
    for (; !unknown.empty(); unknown.pop_back()) {
        const auto [caller, frame] = catalog[unknown.back()];
        Path path = paths_[index_of(caller)];
        for (const store::Location& location : trace_.frames().locations(frame)) {
            const uint64_t outer = path.id;
            path = {chained(outer, names_.of(frame, location)), path.depth + 1};
            if (announced_.insert(path.id).second) announce_(path.id, outer, path.depth, frame, location);
        }
        paths_[index_of(unknown.back())] = path;
    }
    return paths_[index_of(stack)].id;
}

uint64_t StableIds::of(const Site& site) {
    const Catalog& catalog = trace_.catalog();
    return chained(chained(of(site.stack), catalog.name_of(site.heap)), catalog[site.class_name]);
}

uint64_t stable_trace_id(const store::Trace& trace) {
    const Process& process = trace.process();
    uint64_t id = chained(0, fmt::format("{} {} {} {}", process.recording, process.pid, process.start_ticks,
                                         process.start_unix_microseconds));
    if (process.recording != 0) return id;
    // An import may have nothing but its events to tell it from another.
    for (const store::ChunkRef& chunk : trace.chunks())
        id = chained(
            id, fmt::format("{} {} {} {}", chunk.rows, chunk.last_time, chunk.total.most, chunk.total.last));
    return id;
}

}  // namespace memreel::exports
