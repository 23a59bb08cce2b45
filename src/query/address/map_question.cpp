#include "query/address/map_question.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "query/seek/parameters.hpp"

namespace memreel::query {
namespace {

// Takes the ranges for which `is_left_out` holds out of the list, and adds them to `sums`.
void sum_up(std::vector<MapRange>& ranges, std::map<HeapId, AddressMap::Sum>& sums, auto is_left_out) {
    std::vector<MapRange> kept;
    for (MapRange& range : ranges) {
        if (is_left_out(range)) {
            ++sums[range.heap].ranges;
            sums[range.heap].live_bytes += range.live_bytes;
        } else {
            kept.push_back(std::move(range));
        }
    }
    ranges = std::move(kept);
}

// By HeapId. `ranges` come heap by heap.
std::vector<bool> fullest_heaps(std::span<const MapRange> ranges, size_t heaps, size_t limit) {
    std::vector<std::pair<HeapId, uint64_t>> sums;
    for (const MapRange& range : ranges) {
        if (sums.empty() || sums.back().first != range.heap) sums.emplace_back(range.heap, 0);
        sums.back().second += range.live_bytes;
    }
    std::ranges::stable_sort(sums, std::greater(), [](const auto& sum) { return sum.second; });
    sums.resize(std::min(sums.size(), limit));
    std::vector<bool> kept(heaps);
    for (const auto& [heap, bytes] : sums) kept[index_of(heap)] = true;
    return kept;
}

void sort_largest_first(std::vector<MapRange>& ranges) {
    std::ranges::stable_sort(ranges, std::greater(),
                             [](const MapRange& range) { return range.range.size(); });
}

}  // namespace

AddressMap map_of(const store::Trace& trace, const MapQuestion& question, const Progress& progress) {
    const Catalog& catalog = trace.catalog();
    const HeapSelection heaps = heap_parameter(trace, question.heap);
    AddressMap map{time_parameter(trace, question.at, heaps)};
    map.ranges = address_map(trace, map.at.step, heaps, question.options, progress);
    if (heaps.heaps().size() > question.max_heaps) {
        const std::vector<bool> kept = fullest_heaps(map.ranges, catalog.heaps.size(), question.max_heaps);
        sum_up(map.ranges, map.other_heaps,
               [&](const MapRange& range) { return !kept[index_of(range.heap)]; });
    }
    if (question.sum_solid_ranges) {
        sum_up(map.ranges, map.solid, [&](const MapRange& range) {
            return range.inferred && range.gaps == 0 && catalog[range.heap].counts_in_totals();
        });
    }
    if (question.ranges_per_heap) {
        sort_largest_first(map.ranges);
        std::vector<uint64_t> seen(catalog.heaps.size());
        sum_up(map.ranges, map.over_limit, [&, limit = *question.ranges_per_heap](const MapRange& range) {
            return ++seen[index_of(range.heap)] > limit;
        });
        std::ranges::stable_sort(
            map.ranges, {}, [](const MapRange& range) { return std::pair(range.heap, range.range.begin); });
    }
    if (question.largest_first) sort_largest_first(map.ranges);
    return map;
}

}  // namespace memreel::query
