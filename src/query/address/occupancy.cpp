#include "query/address/occupancy.hpp"

namespace memreel::query {

Occupancy OccupancyMeter::finish(uint64_t end) {
    leave_gap(end);
    if (most_cells_ != 0 && !result_.range.empty()) make_room(result_.range.size());
    result_.cell_bytes = most_cells_ == 0 ? 0 : uint64_t{1} << cell_bits_;
    return std::move(result_);
}

// Cells double in size until `size` bytes fit.
void OccupancyMeter::make_room(uint64_t size) {
    std::vector<uint64_t>& cells = result_.cells;
    for (; (size - 1) >> cell_bits_ >= most_cells_; ++cell_bits_) {
        for (size_t cell = 1; cell < cells.size(); ++cell) cells[cell / 2] += std::exchange(cells[cell], 0);
    }
    cells.resize(((size - 1) >> cell_bits_) + 1);
}

}  // namespace memreel::query
