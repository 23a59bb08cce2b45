#include "query/summary/anomalies.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "query/seek/chunk_filter.hpp"
#include "query/seek/event_names.hpp"
#include "query/seek/parameters.hpp"

namespace memreel::query {
namespace {

constexpr size_t kMaxAnomalyCallers = 6;

constexpr size_t kMaxChunksSearched = 128;

bool is_about_a_block(const Note& anomaly) {
    using enum AnomalyKind;
    const auto kind = static_cast<AnomalyKind>(anomaly.value);
    return kind == kAllocateLive || kind == kFreeUnknown || kind == kReallocateUnknown ||
           kind == kMoveUnknown;
}

BlockLifetime lifetime_up_to(const store::Trace& trace, const Row& row, Step step) {
    const Step steps[] = {row.block.birth, row.block.placed, step};
    const std::vector<Stamp> stamps = stamps_of(trace, steps);
    BlockLifetime lifetime{row.block, stamps[0], stamps[1]};
    if (ends_block(row.kind)) lifetime.end = {stamps[2], EventNames(trace).at(step), row.stack};
    return lifetime;
}

}  // namespace

// A row that ends a block repeats it, so the last row at the address is all that has to be found.
AnomalyOrigin origin_of_anomaly(const store::Trace& trace, const Note& anomaly) {
    if (!is_about_a_block(anomaly) || anomaly.heap == HeapId::kNone) return {};
    const Catalog& catalog = trace.catalog();
    const BlockFilter filter{.heaps = HeapSelection(trace, catalog.name_of(anomaly.heap)),
                             .addresses = Range::sized(anomaly.address, 1)};
    size_t searched = 0;
    for (Step end = anomaly.step; end > 0;) {
        const store::ChunkRef& chunk = trace.chunk_at(end - 1);
        if (may_touch(trace, chunk, filter)) {
            if (++searched > kMaxChunksSearched) return {.searched_all = false};
            const auto rows = trace.rows(chunk);
            for (Step step = end; step-- > chunk.first_step;) {
                const Row& row = (*rows)[step - chunk.first_step];
                if (row.kind != RowKind::kNote && touches(row.block, filter.addresses) &&
                    catalog[row.block.site].heap == anomaly.heap)
                    return {lifetime_up_to(trace, row, step)};
            }
        }
        end = chunk.first_step;
    }
    return {};
}

void AnomalyGroup::trace_origin(const store::Trace& trace, SiteNames& names) {
    origin = origin_of_anomaly(trace, first);
    if (!origin.block) return;
    allocated_by = names.callers(trace.catalog()[origin.block->block.site].stack, kMaxAnomalyCallers);
    if (origin.block->end) ended_by = names.callers(origin.block->end->stack, kMaxAnomalyCallers);
}

std::vector<AnomalyGroup> group_anomalies(const store::Trace& trace, const HeapSelection& heaps,
                                          SiteNames& names, Step since, Step until) {
    std::vector<AnomalyGroup> groups;
    std::vector<AnomalyGroup> more_of_a_kind;
    absl::flat_hash_set<uint64_t> kinds;
    absl::flat_hash_map<std::tuple<uint64_t, HeapId, StackId>, std::pair<std::vector<AnomalyGroup>*, size_t>>
        places;
    trace.for_each_note(
        {NoteKind::kAnomaly},
        [&](const Note& note) {
            if (!heaps.is_total() && !heaps.contains(note.heap)) return;
            auto& [list, index] = places[{note.value, note.heap, note.stack}];
            if (list == nullptr) {
                list = kinds.insert(note.value).second ? &groups : &more_of_a_kind;
                index = list->size();
                list->push_back({note, 0, names.callers(note.stack, kMaxAnomalyCallers)});
            }
            ++(*list)[index].count;
        },
        since, until);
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
