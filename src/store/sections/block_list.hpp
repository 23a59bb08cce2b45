#pragma once

// A block list holds up to 65,536 blocks with all their fields, in one part. The deaths of a chunk and the
// pages of a census are block lists.

#include <span>
#include <string>
#include <vector>

#include "model/row.hpp"
#include "store/file/framing.hpp"

namespace memreel::store {

// A stored block is malformed unless its site and its `placed` are below these.
struct BlockBounds {
    size_t sites = 0;
    Step placed = 0;
};

PackedPart encode_block_list(std::span<const Block> blocks);
// Fills in all of `blocks`.
void decode_block_list(std::string part, BlockBounds bounds, std::span<Block> blocks);

}  // namespace memreel::store
