#include "query/address/window_question.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "query/resident/resident_samples.hpp"
#include "query/seek/parameters.hpp"
#include "query/sites/stacks.hpp"
#include "query/tree/scopes.hpp"

namespace memreel::query {
namespace {

std::pair<Moment, BlockFilter> resolve_place(const store::Trace& trace, const PlaceQuestion& place) {
    const HeapSelection heaps = heap_parameter(trace, place.heap);
    const Moment at = time_parameter(trace, place.at, heaps);
    return {at,
            {.heaps = place.owner ? heap_parameter(trace, *place.owner, "owner") : heaps,
             .addresses = place.addresses}};
}

// Fills in the legend, and returns the colour of each site.
std::vector<size_t> colour_sites(const store::Trace& trace, const WindowQuestion& question,
                                 WindowPicture& picture) {
    struct Alike {
        uint64_t bytes = 0;
        std::vector<size_t> sites;
    };
    const Catalog& catalog = trace.catalog();
    const std::vector<uint64_t>& bytes_by_site = picture.window.bytes_by_site;
    SiteNames names(trace, question.wrappers);
    std::map<std::vector<size_t>, Alike>
        groups;  // by the id of the scope's text, or the ids of the functions
    for (size_t index = 0; index < bytes_by_site.size(); ++index) {
        if (bytes_by_site[index] == 0) continue;
        const Site& site = catalog.sites[index];
        std::vector<size_t> key;
        if (question.colouring == WindowQuestion::Colouring::kScope) {
            key.push_back(index_of(catalog[site.scope].text));
        } else {
            for (const store::Location& caller : names.callers(site.stack, question.callers))
                key.push_back(index_of(caller.function));
        }
        Alike& group = groups[key];
        group.bytes += bytes_by_site[index];
        group.sites.push_back(index);
    }

    std::vector<const Alike*> largest;
    largest.reserve(groups.size());
    for (const auto& [key, group] : groups) largest.push_back(&group);
    std::ranges::stable_sort(largest, std::greater(), &Alike::bytes);
    largest.resize(std::min(largest.size(), WindowPicture::kMaxLegend));
    std::vector<size_t> colours(bytes_by_site.size(), WindowPicture::kMaxLegend);
    for (const Alike* group : largest) {
        for (const size_t site : group->sites) colours[site] = picture.legend.size();
        picture.legend.push_back({static_cast<SiteId>(group->sites.front()), group->bytes});
    }
    return colours;
}

WindowPicture::ResidentCells resident_cells(const store::Trace& trace, Ticks time, uint64_t first_address,
                                            const AddressWindow& window) {
    const store::ResidencyRef& sample = nearest_sample(trace, time);
    const std::vector<Range> pages = resident_pages(trace, sample);
    std::vector<std::pair<size_t, size_t>> runs;
    for (size_t cell = 0; cell < window.cells.size(); ++cell) {
        const uint64_t middle = first_address + cell * window.cell_bytes + window.cell_bytes / 2;
        const auto run = std::ranges::upper_bound(pages, middle, {}, &Range::end);
        if (run == pages.end() || run->begin > middle) continue;
        if (runs.empty() || runs.back().first + runs.back().second != cell) runs.emplace_back(cell, 0);
        ++runs.back().second;
    }
    return {sample.time, std::move(runs)};
}

}  // namespace

WindowPicture picture_of(const store::Trace& trace, const WindowQuestion& question,
                         const Progress& progress) {
    const auto [at, filter] = resolve_place(trace, question.place);
    WindowPicture picture{
        at, address_window(trace, at.step, filter, question.max_cells, question.max_blocks, progress)};

    const bool by_age = question.colouring == WindowQuestion::Colouring::kAge;
    const std::vector<size_t> of_site =
        by_age ? std::vector<size_t>() : colour_sites(trace, question, picture);
    const auto colour_of = [&](const Block& block) {
        if (!by_age) return of_site[index_of(block.site)];
        return static_cast<size_t>(__uint128_t{block.birth} * WindowPicture::kAges /
                                   std::max<Step>(picture.at.step, 1));
    };
    for (const Block& block : picture.window.blocks) picture.block_colours.push_back(colour_of(block));
    for (const AddressWindow::Cell& cell : picture.window.cells) {
        picture.live_bytes += cell.occupied;
        picture.cell_colours.push_back(cell.occupied == 0 ? 0 : colour_of(cell.block));
    }
    if (!trace.residency().empty())
        picture.resident = resident_cells(trace, at.time, filter.addresses.begin, picture.window);
    return picture;
}

std::optional<BlockDetails> block_at(const store::Trace& trace, const PlaceQuestion& question,
                                     const Progress& progress) {
    const auto [at, filter] = resolve_place(trace, question);
    const AddressWindow::Cell cell = address_window(trace, at.step, filter, 1, 0, progress).cells.front();
    if (cell.occupied == 0) return std::nullopt;

    const Catalog& catalog = trace.catalog();
    const Site& site = catalog[cell.block.site];
    BlockDetails details{cell.block, stamps_of(trace, {&cell.block.birth, 1}).front()};
    const auto label = [&](std::string_view kind, StringId text) {
        if (text != StringId::kEmpty) details.labels.emplace_back(kind, catalog[text]);
    };
    label("thread", site.thread_name);
    label("class", site.class_name);
    const ScopesInForce in_force(catalog);
    for (const ScopeId scope : in_force.of(site.scope))
        label(catalog[catalog[scope].kind], catalog[scope].text);
    return details;
}

}  // namespace memreel::query
