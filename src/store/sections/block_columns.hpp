#pragma once

// Encodes a list of blocks with all their fields, for the deaths of a chunk and the pages of a census. Each
// field has a column, which stores mostly the difference from the block before. Few blocks have a birth that
// differs from `placed`, so `ages_` lists only those.

#include <array>
#include <vector>

#include "model/row.hpp"
#include "store/file/section_reader.hpp"
#include "store/sections/chunk/prediction.hpp"

namespace memreel::store {

class BlockColumns {
public:
    using Parts = std::array<std::string, 5>;

    explicit BlockColumns(size_t max_blocks)
        : placed_(max_blocks),
          addresses_(max_blocks),
          sites_(max_blocks),
          sizes_(max_blocks),
          ages_(2 * max_blocks) {}

    void add(const Block& block) {
        placed_.put(zigzag(block.placed - std::exchange(last_placed_, block.placed)));
        addresses_.put_distance(block.address - std::exchange(last_address_, block.address));
        sites_.put(index_of(block.site));
        sizes_.put(size_prediction_.encode(block.site, block.size));
        if (block.birth != block.placed) [[unlikely]] {
            ages_.put(count_ - std::exchange(last_aged_, count_));
            ages_.put(block.placed - block.birth);
        }
        ++count_;
    }

    size_t count() const { return count_; }
    // Returns the columns, and starts a new list.
    Parts take();

private:
    Column placed_, addresses_, sites_, sizes_, ages_;
    SizePrediction size_prediction_;
    Step last_placed_ = 0;
    uint64_t last_address_ = 0;
    size_t last_aged_ = 0;
    size_t count_ = 0;
};

// A stored block is malformed unless its site and its `placed` are below these.
struct BlockBounds {
    size_t sites = 0;
    Step placed = 0;
};

std::vector<Block> read_block_columns(RawSectionReader& reader, size_t count, BlockBounds bounds);

}  // namespace memreel::store
