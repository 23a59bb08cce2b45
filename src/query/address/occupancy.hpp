#pragma once

#include <vector>

#include "model/range_map.hpp"

namespace memreel::query {

// From 0 to 100. It is rounded down, except that a cell with any occupied byte never looks empty.
inline uint64_t percent_filled(uint64_t occupied, uint64_t size) {
    return occupied == 0
               ? 0
               : std::clamp<uint64_t>(static_cast<uint64_t>(__uint128_t{occupied} * 100 / size), 1, 100);
}

// How a range of addresses is filled.
struct Occupancy {
    Range range;
    uint64_t live_bytes = 0;  // the parts of blocks that lie in the range
    uint64_t blocks = 0;
    uint64_t free_bytes = 0;
    uint64_t gaps = 0;
    uint64_t largest_gap = 0;

    // A picture: the occupied bytes of each stretch of `cell_bytes` from the start of the range.
    uint64_t cell_bytes = 0;
    std::vector<uint64_t> cells;

    // The last cell may be shorter than the others.
    uint64_t size_of_cell(size_t cell) const {
        return std::min(cell_bytes, range.size() - cell * cell_bytes);
    }

    // The share of the free bytes that lie outside the largest gap: 0 if one request could have all.
    double fragmentation() const {
        return free_bytes == 0 ? 0 : 1 - static_cast<double>(largest_gap) / static_cast<double>(free_bytes);
    }
};

// Measures a range from its blocks in address order. Its end need not be known until the last.
class OccupancyMeter {
public:
    // With `most_cells` 0 there is no picture.
    OccupancyMeter(uint64_t begin, size_t most_cells)
        : result_{.range = {begin, begin}}, most_cells_(most_cells == 1 ? 2 : most_cells) {}

    void add(Range block) {
        result_.live_bytes += block.size();
        ++result_.blocks;
        if (block.end <= reached() || block.empty()) return;
        leave_gap(block.begin);
        if (most_cells_ != 0) paint(reached() - result_.range.begin, block.end - result_.range.begin);
        result_.range.end = block.end;
    }

    Occupancy finish(uint64_t end);

private:
    uint64_t reached() const { return result_.range.end; }

    void leave_gap(uint64_t end) {
        if (end <= reached()) return;
        result_.free_bytes += end - reached();
        result_.largest_gap = std::max(result_.largest_gap, end - reached());
        ++result_.gaps;
        result_.range.end = end;
    }

    void paint(uint64_t from, uint64_t to) {
        if ((to - 1) >> cell_bits_ >= result_.cells.size()) make_room(to);
        for (size_t cell = from >> cell_bits_; cell < (to - 1) >> cell_bits_; ++cell) {
            const uint64_t cell_end = uint64_t{cell + 1} << cell_bits_;
            result_.cells[cell] += cell_end - std::exchange(from, cell_end);
        }
        result_.cells[from >> cell_bits_] += to - from;
    }

    void make_room(uint64_t size);

    Occupancy result_;
    size_t most_cells_;
    int cell_bits_ = 0;
};

}  // namespace memreel::query
