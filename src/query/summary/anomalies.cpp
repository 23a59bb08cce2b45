#include "query/summary/anomalies.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

namespace memreel::cli {
namespace {

constexpr size_t kMaxAnomalyCallers = 6;

}  // namespace

std::vector<AnomalyGroup> group_anomalies(const store::Trace& trace, const query::HeapSelection& heaps,
                                          query::SiteNames& names) {
    std::vector<AnomalyGroup> groups;
    std::vector<AnomalyGroup> more_of_a_kind;
    absl::flat_hash_set<uint64_t> kinds;
    absl::flat_hash_map<std::tuple<uint64_t, HeapId, StackId>, std::pair<std::vector<AnomalyGroup>*, size_t>>
        places;
    trace.for_each_note({NoteKind::kAnomaly}, [&](const Note& note) {
        if (!heaps.is_total() && !heaps.contains(note.heap)) return;
        auto& [list, index] = places[{note.value, note.heap, note.stack}];
        if (list == nullptr) {
            list = kinds.insert(note.value).second ? &groups : &more_of_a_kind;
            index = list->size();
            list->push_back({note, 0, names.callers(note.stack, kMaxAnomalyCallers)});
        }
        ++(*list)[index].count;
    });
    std::ranges::move(more_of_a_kind, std::back_inserter(groups));
    return groups;
}

}  // namespace memreel::cli
