#include <string>
#include <vector>

#include "query/address/occupancy.hpp"
#include "query/address/window_question.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

using Colouring = query::WindowQuestion::Colouring;

constexpr size_t kMaxCells = 32768;
constexpr size_t kMaxBlocks = 12000;

Json legend_json(const Request& request, const query::WindowPicture& picture, Colouring colouring) {
    const Catalog& catalog = request.trace().catalog();
    query::SiteNames names = request.site_names();
    return Json::array(picture.legend, [&](const query::WindowPicture::LegendEntry& entry) {
        const Site& site = catalog[entry.example];
        const std::string name = colouring == Colouring::kScope
                                     ? clipped(catalog[catalog[site.scope].text], 160)
                                     : site_text(request.trace(), names.callers(site.stack, kSiteCallers));
        return Json::object({{"name", name}, {"bytes", entry.bytes}});
    });
}

Json resident_cells_json(const store::Trace& trace, const query::WindowPicture::ResidentCells& cells) {
    const auto run_json = [](const auto& run) { return std::vector{run.first, run.second}; };
    return Json::object(
        {{"seconds", trace.seconds(cells.time)}, {"runs", Json::array(cells.runs, run_json)}});
}

}  // namespace

// What lies in `size` bytes from `address`. Each block comes as [offset, size, colour]. If the blocks are too
// many, the window comes as `cells` of equal size instead, each with a percentage and a colour.
Json window_route(const Request& request) {
    const store::Trace& trace = request.trace();
    const Range addresses = Range::sized(request.address("address"), request.number("size", 1, UINT64_MAX));
    if (addresses.empty()) throw Error("address: there is nothing after it");
    const std::string by = request.choice("colour", {"site", "scope", "age"});
    query::WindowQuestion question{
        .place = {request.at(), request.heap(), request.optional_text("owner"), addresses},
        .max_cells = request.number("cells", 1, kMaxCells, 4096),
        .max_blocks = kMaxBlocks,
        .wrappers = request.workspace().wrappers,
        .callers = kSiteCallers};
    if (by == "scope") question.colouring = Colouring::kScope;
    if (by == "age") question.colouring = Colouring::kAge;
    const query::WindowPicture picture = query::picture_of(trace, question, request.progress());
    const query::AddressWindow& window = picture.window;

    Json blocks = Json::array();
    Json cut = Json::array();  // the blocks that reach beyond the window, as they really are
    for (size_t i = 0; i < window.blocks.size(); ++i) {
        const Range part = Range{window.blocks[i].address, window.blocks[i].end()}.clipped_to(addresses);
        blocks.push(
            std::vector<uint64_t>{part.begin - addresses.begin, part.size(), picture.block_colours[i]});
        if (part.size() == window.blocks[i].size) continue;
        cut.push(Json::object({{"index", i},
                               {"address", address_json(window.blocks[i].address)},
                               {"size", window.blocks[i].size}}));
    }
    const bool as_cells = window.blocks.size() != window.count;
    const auto fill_of = [&](const query::AddressWindow::Cell& cell) {
        return query::percent_filled(cell.occupied, window.cell_bytes);
    };
    return Json::object({
        {"address", address_json(addresses.begin)},
        {"size", addresses.size()},
        {"colour", by},
        {"live_bytes", picture.live_bytes},
        {"count", window.count},
        {"blocks", blocks},
        {"cut", cut},
        {"cell_bytes", window.cell_bytes},
        {"fills", as_cells ? Json::array(window.cells, fill_of) : Json::array()},
        {"colours", as_cells ? Json(picture.cell_colours) : Json::array()},
        {"legend", legend_json(request, picture, question.colouring)},
        {"resident", picture.resident ? resident_cells_json(trace, *picture.resident) : Json()},
    });
}

}  // namespace memreel::server
