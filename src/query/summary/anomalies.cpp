#include "query/summary/anomalies.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "query/seek/parameters.hpp"

namespace memreel::query {
namespace {

constexpr size_t kMaxAnomalyCallers = 6;

}  // namespace

std::vector<AnomalyGroup> group_anomalies(const store::Trace& trace, const HeapSelection& heaps,
                                          SiteNames& names) {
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

AnomalyList list_anomalies(const store::Trace& trace, const AnomaliesQuestion& question,
                           const Progress& progress) {
    constexpr uint64_t kNotesPerReport = 4096;
    const HeapSelection heaps = heap_parameter(trace, question.heap);
    const Step since = time_parameter(trace, question.since, heaps, "since").step;
    const Step until = time_parameter(trace, question.until, heaps, "until").step;
    AnomalyList list;
    const auto add = [&](const Note& note) {
        if (++list.count % kNotesPerReport == 0) report_progress(progress, note.step, trace.steps());
        if (list.count > question.first && list.listed.size() < question.limit) list.listed.push_back(note);
    };
    trace.for_each_note({NoteKind::kAnomaly}, add, since, until);
    return list;
}

}  // namespace memreel::query
