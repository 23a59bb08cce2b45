#include "query/address/address_map.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

constexpr size_t kPageRanges = 200;
constexpr size_t kStripCells = 128;

// The occupied share of each cell, in percent, and never 0 if it has any byte.
std::vector<uint64_t> strip_of(const query::MapRange& range) {
    std::vector<uint64_t> strip;
    for (const uint64_t bytes : range.cells) {
        const uint64_t size =
            std::min(range.cell_bytes, range.range.size() - strip.size() * range.cell_bytes);
        strip.push_back(
            bytes == 0 ? 0 : std::max<uint64_t>(1, static_cast<uint64_t>(__uint128_t{bytes} * 100 / size)));
    }
    return strip;
}

}  // namespace

// A page of the heaps' address ranges, the largest first.
Json map_route(const Request& request) {
    const store::Trace& trace = request.trace();
    const size_t first = request.number("page", 0, UINT32_MAX, 0) * kPageRanges;
    std::vector<query::MapRange> ranges =
        query::address_map(trace, request.moment("at", "peak").step, request.heaps(),
                           {.most_cells = kStripCells}, request.progress());
    std::ranges::stable_sort(ranges, std::greater(),
                             [](const query::MapRange& range) { return range.range.size(); });
    std::vector<Json> page;
    for (size_t i = first; i < std::min(ranges.size(), first + kPageRanges); ++i) {
        const query::MapRange& range = ranges[i];
        page.push_back(object({
            {"heap", index_of(range.heap)},
            {"name", clipped(range.name, 160)},
            {"inferred", range.inferred},
            {"address", address_json(range.range.begin)},
            {"size", range.range.size()},
            {"live_bytes", range.live_bytes},
            {"blocks", range.blocks},
            {"free_bytes", range.free_bytes},
            {"largest_gap", range.largest_gap},
            {"fragmentation", range.fragmentation()},
            {"strip", strip_of(range)},
        }));
    }
    return object({{"ranges", page}, {"first", first}, {"count", ranges.size()}});
}

}  // namespace memreel::server
