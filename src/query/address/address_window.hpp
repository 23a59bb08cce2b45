#pragma once

#include "query/seek/live_blocks.hpp"

namespace memreel::query {

// A picture of the live blocks in a stretch of addresses. Its size does not grow with their number.
struct AddressWindow {
    struct Cell {
        uint64_t occupied = 0;
        uint64_t largest_part = 0;  // the bytes that `block` has in the cell
        Block block;                // the one with the most, and of those the lowest
    };

    uint64_t cell_bytes = 1;
    std::vector<Cell> cells;
    uint64_t count = 0;
    std::vector<uint64_t> bytes_by_site;  // within the window
    std::vector<Block> blocks;            // in address order; empty if there are too many
};

// The window is the filter's addresses, which must not be empty.
AddressWindow address_window(const store::Trace& trace, Step step, const BlockFilter& filter,
                             size_t most_cells, size_t most_blocks, const Progress& progress = {});

}  // namespace memreel::query
