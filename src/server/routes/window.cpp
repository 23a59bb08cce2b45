#include "query/address/address_window.hpp"
#include "query/resident/resident_samples.hpp"
#include "query/sites/stacks.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

constexpr size_t kMaxCells = 32768;
constexpr size_t kMaxBlocks = 12000;
constexpr size_t kMaxNames = 200;
constexpr size_t kAges = 16;

// Gives each block the number of its colour: a position in the legend, or an age.
class Colours {
public:
    Colours(const store::Trace& trace, const query::AddressWindow& window, std::string_view by, Step now)
        : now_(now), by_age_(by == "age"), of_site_(window.bytes_by_site.size(), kMaxNames) {
        if (by_age_) return;
        const Catalog& catalog = trace.catalog();
        query::SiteNames names(trace, {});
        // By the ids of the scope's text, or of the functions.
        std::map<std::vector<size_t>, Entry> entries;
        for (size_t index = 0; index < of_site_.size(); ++index) {
            if (window.bytes_by_site[index] == 0) continue;
            const Site& site = catalog.sites[index];
            std::vector<size_t> key{by == "scope" ? index_of(catalog[site.scope].text) : 0};
            for (const store::Location& caller : names.callers(site.stack, by == "scope" ? 0 : kSiteCallers))
                key.push_back(index_of(caller.function));
            Entry& entry = entries[key];
            entry.bytes += window.bytes_by_site[index];
            entry.sites.push_back(index);
        }
        std::vector<const Entry*> sorted;
        for (const auto& [key, entry] : entries) sorted.push_back(&entry);
        std::ranges::stable_sort(sorted, std::greater(), &Entry::bytes);
        for (const Entry* entry : std::span(sorted).first(std::min(sorted.size(), kMaxNames))) {
            for (const size_t site : entry->sites) of_site_[site] = legend_.size();
            const Site& site = catalog.sites[entry->sites.front()];
            const std::string name = by == "scope"
                                         ? clipped(catalog[catalog[site.scope].text], 160)
                                         : site_text(trace, names.callers(site.stack, kSiteCallers));
            legend_.push_back(object({{"name", name}, {"bytes", entry->bytes}}));
        }
    }

    // An age is the share of the rows so far that came before the block, from 0 to kAges - 1.
    size_t of(const Block& block) const {
        return by_age_ ? static_cast<size_t>(__uint128_t{block.birth} * kAges / std::max<Step>(now_, 1))
                       : of_site_[index_of(block.site)];
    }
    const std::vector<Json>& legend() const { return legend_; }

private:
    struct Entry {
        uint64_t bytes = 0;
        std::vector<size_t> sites;
    };

    Step now_;
    bool by_age_;
    std::vector<size_t> of_site_;
    std::vector<Json> legend_;
};

// The cells whose middle is resident at the nearest sample, as runs of [first, count].
Json resident_cells_json(const store::Trace& trace, Ticks time, Range addresses,
                         const query::AddressWindow& window) {
    if (trace.residency().empty()) return {};
    const store::ResidencyRef& sample = query::nearest_sample(trace, time);
    const std::vector<Range> pages = query::resident_pages(trace, sample);
    std::vector<std::vector<size_t>> runs;
    for (size_t cell = 0; cell < window.cells.size(); ++cell) {
        const uint64_t middle = addresses.begin + cell * window.cell_bytes + window.cell_bytes / 2;
        const auto run = std::ranges::upper_bound(pages, middle, {}, &Range::end);
        if (run == pages.end() || run->begin > middle) continue;
        if (runs.empty() || runs.back()[0] + runs.back()[1] != cell) runs.push_back({cell, 0});
        ++runs.back()[1];
    }
    return object({{"seconds", trace.seconds(sample.time)}, {"runs", runs}});
}

}  // namespace

// What lies in `size` bytes from `address`: each block as [offset, size, colour] or, if they are too
// many, `cells` of equal size with a percentage and a colour each.
Json window_route(const Request& request) {
    const store::Trace& trace = request.trace();
    const Range addresses = Range::sized(request.address("address"), request.number("size", 1, UINT64_MAX));
    if (addresses.empty()) throw Error("address: there is nothing after it");
    const auto [step, events, time] = request.moment("at", "peak");
    const std::string by = request.choice("colour", {"site", "scope", "age"});
    const query::AddressWindow window =
        query::address_window(trace, step, {.heaps = request.owner(), .addresses = addresses},
                              request.number("cells", 1, kMaxCells, 4096), kMaxBlocks, request.progress());
    const Colours colours(trace, window, by, step);

    std::vector<std::vector<uint64_t>> blocks;
    for (const Block& block : window.blocks) {
        const Range part = Range{block.address, block.end()}.clipped_to(addresses);
        blocks.push_back({part.begin - addresses.begin, part.size(), colours.of(block)});
    }
    std::vector<uint64_t> fills;
    std::vector<uint64_t> cell_colours;
    uint64_t live = 0;
    for (const query::AddressWindow::Cell& cell : window.cells) {
        live += cell.occupied;
        if (window.blocks.size() == window.count) continue;
        const auto percent = static_cast<uint64_t>(__uint128_t{cell.occupied} * 100 / window.cell_bytes);
        fills.push_back(cell.occupied == 0 ? 0 : std::clamp<uint64_t>(percent, 1, 100));
        cell_colours.push_back(cell.occupied == 0 ? 0 : colours.of(cell.block));
    }
    return object({
        {"address", address_json(addresses.begin)},
        {"size", addresses.size()},
        {"colour", by},
        {"live_bytes", live},
        {"count", window.count},
        {"blocks", blocks},
        {"cell_bytes", window.cell_bytes},
        {"fills", fills},
        {"colours", cell_colours},
        {"legend", colours.legend()},
        {"resident", resident_cells_json(trace, time, addresses, window)},
    });
}

}  // namespace memreel::server
