// A block's weight is not stored, since it follows from the block's size and the trace's sampling gap.
// These functions restore it after decoding. With a gap of 0 every weight stays 1.
#pragma once

#include <span>
#include <vector>

#include "model/row.hpp"
#include "model/sampling.hpp"

namespace memreel::store {

inline void weigh(Block& block, const Catalog& catalog, uint64_t gap) {
    block.weight = sample_weight(gap, catalog[catalog[block.site].heap], block.size);
}

inline std::vector<Block> weighed(std::vector<Block> blocks, const Catalog& catalog, uint64_t gap) {
    if (gap == 0) return blocks;
    for (Block& block : blocks) weigh(block, catalog, gap);
    return blocks;
}

inline void weigh_rows(std::span<Row> rows, const Catalog& catalog, uint64_t gap) {
    if (gap == 0) return;
    for (Row& row : rows) {
        if (row.kind != RowKind::kNote) weigh(row.block, catalog, gap);
    }
}

}  // namespace memreel::store
