#include "query/address/map_question.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

constexpr size_t kPageRanges = 200;
constexpr size_t kStripCells = 128;

// How full each cell is, in percent.
std::vector<uint64_t> strip_of(const query::MapRange& range) {
    std::vector<uint64_t> strip;
    for (const uint64_t bytes : range.cells)
        strip.push_back(query::percent_filled(bytes, range.size_of_cell(strip.size())));
    return strip;
}

}  // namespace

// A page of the heaps' address ranges, the largest first.
Json map_route(const Request& request) {
    const query::MapQuestion question{.at = request.at(),
                                      .heap = request.heap(),
                                      .options = {.most_cells = kStripCells},
                                      .largest_first = true};
    const size_t number = request.page();
    const std::vector<query::MapRange> ranges =
        query::map_of(request.trace(), question, request.progress()).ranges;
    std::vector<Json> page;
    for (const query::MapRange& range : page_of(ranges, number, kPageRanges)) {
        page.push_back(Json::object({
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
    return Json::object({{"ranges", page}, {"first", number * kPageRanges}, {"count", ranges.size()}});
}

}  // namespace memreel::server
