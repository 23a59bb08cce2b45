#include "query/address/address_window.hpp"

#include <algorithm>

namespace memreel::query {
namespace {

// `part` counts from the start of the window.
void paint(AddressWindow& window, const Block& block, Range part) {
    while (!part.empty()) {
        AddressWindow::Cell& cell = window.cells[part.begin / window.cell_bytes];
        const uint64_t bytes = std::min(part.size(), window.cell_bytes - part.begin % window.cell_bytes);
        cell.occupied += bytes;
        if (bytes > cell.largest_part || (bytes == cell.largest_part && block.address < cell.block.address)) {
            cell.largest_part = bytes;
            cell.block = block;
        }
        part.begin += bytes;
    }
}

}  // namespace

AddressWindow address_window(const store::Trace& trace, Step step, const BlockFilter& filter,
                             size_t most_cells, size_t most_blocks, const Progress& progress) {
    const Range addresses = filter.addresses;
    AddressWindow window{.cell_bytes = (addresses.size() - 1) / most_cells + 1};
    window.cells.resize((addresses.size() - 1) / window.cell_bytes + 1);
    window.bytes_by_site.resize(trace.catalog().sites.size());
    const auto add = [&](std::span<const Block> blocks) {
        for (const Block& block : blocks) {
            const Range part = Range{block.address, block.end()}.clipped_to(addresses);
            paint(window, block, {part.begin - addresses.begin, part.end - addresses.begin});
            window.bytes_by_site[index_of(block.site)] += part.size();
            if (++window.count <= most_blocks) window.blocks.push_back(block);
        }
    };
    for_each_live_block(trace, step, filter, add, progress);
    if (window.count > most_blocks) window.blocks.clear();
    std::ranges::sort(window.blocks, {},
                      [](const Block& block) { return std::pair(block.address, block.placed); });
    return window;
}

}  // namespace memreel::query
