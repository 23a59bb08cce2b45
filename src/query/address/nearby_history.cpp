#include "query/address/nearby_history.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "query/seek/parameters.hpp"
#include "query/summary/coverage.hpp"

namespace memreel::query {
namespace {

// A block of a pool lies inside the block that the pool was carved from, and is the smaller or the later.
std::optional<Step> innermost_live(const store::Trace& trace, Step step, const BlockFilter& filter,
                                   const Progress& progress) {
    std::optional<Block> best;
    const auto rank = [](const Block& block) { return std::pair(block.size, ~block.placed); };
    const auto consider = [&](std::span<const Block> blocks) {
        for (const Block& block : blocks) {
            if (!best || rank(block) < rank(*best)) best = block;
        }
    };
    for_each_live_block(trace, step, filter, consider, progress);
    return best ? std::optional(best->placed) : std::nullopt;
}

std::optional<Step> last_ended(const store::Trace& trace, Step step, const BlockFilter& filter,
                               const Progress& progress) {
    const auto is_near = [&](Range region) {
        return region.begin <= filter.addresses.end && filter.addresses.begin <= region.end;
    };
    for (const store::ChunkRef& chunk : std::views::reverse(trace.chunks())) {
        if (chunk.first_step >= step || std::ranges::none_of(trace.detail(chunk).regions, is_near)) continue;
        const auto rows = trace.rows(chunk);
        for (size_t at = std::min<Step>(rows->size(), step - chunk.first_step); at-- > 0;) {
            const Row& row = (*rows)[at];
            if (ends_block(row.kind) && touches(row.block, filter.addresses) &&
                filter.heaps.contains(trace.catalog()[row.block.site].heap)) {
                return row.block.placed;
            }
        }
        report_progress(progress, step - chunk.first_step, step);
    }
    return std::nullopt;
}

std::optional<Step> nearest_block(const store::Trace& trace, Step step, const BlockFilter& filter,
                                  const Progress& progress) {
    if (const std::optional<Step> live = innermost_live(trace, step, filter, progress)) return live;
    if (const std::optional<Step> ended = last_ended(trace, step, filter, progress)) return ended;
    const AddressHistory first = address_history(trace, filter, 1, progress);
    return first.lifetimes.empty() ? std::nullopt : std::optional(first.lifetimes.front().block.placed);
}

}  // namespace

NearbyHistory history_near(const store::Trace& trace, const NearbyQuestion& question,
                           const Progress& progress) {
    constexpr size_t kBlocksBefore = 5;
    require_every_block(trace, "the history of an address");
    const Step step = time_parameter(trace, question.at, heap_parameter(trace, question.heap)).step;

    const HeapSelection mappings(trace, "mmap");
    BlockFilter filter{.heaps = question.heap == mappings.name() ? mappings : HeapSelection(trace, ""),
                       .addresses = question.addresses};
    std::optional<Step> chosen = nearest_block(trace, step, filter, progress);
    if (!chosen && filter.heaps.is_total()) {
        filter.heaps = mappings;
        chosen = nearest_block(trace, step, filter, progress);
    }
    if (!chosen) return {};
    const Step block = question.block.value_or(*chosen);

    const auto before = [&](Step until) {
        BlockFilter earlier = filter;
        earlier.until = until;
        return earlier;
    };
    const auto start_before = [&](Step until, size_t count) {
        return start_of_last_lifetimes(trace, before(until), count, progress);
    };
    const Step since = question.last_page ? start_before(UINT64_MAX, question.limit)
                       : question.page    ? *question.page
                                          : start_before(block, std::min(kBlocksBefore, question.limit - 1));
    const bool has_earlier = !address_history(trace, before(since), 1, progress).lifetimes.empty();
    const std::optional<Step> earlier_page =
        has_earlier ? std::optional(start_before(since, question.limit)) : std::nullopt;
    filter.since = since;
    return {address_history(trace, filter, question.limit, progress), block, earlier_page};
}

}  // namespace memreel::query
