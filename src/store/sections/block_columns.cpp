#include "store/sections/block_columns.hpp"

namespace memreel::store {

BlockColumns::Parts BlockColumns::take() {
    size_prediction_ = {};
    last_placed_ = last_address_ = last_aged_ = count_ = 0;
    return {placed_.take(), addresses_.take(), sites_.take(), sizes_.take(), ages_.take()};
}

std::vector<Block> read_block_columns(RawSectionReader& reader, size_t count, BlockBounds bounds) {
    ColumnReader placed(reader.read_part());
    ColumnReader addresses(reader.read_part());
    ColumnReader sites(reader.read_part());
    ColumnReader sizes(reader.read_part());
    ColumnReader ages(reader.read_part());
    if (count > placed.remaining()) ByteReader::malformed();

    std::vector<Block> blocks;
    blocks.reserve(count);
    SizePrediction size_prediction;
    Block block;
    for (size_t i = 0; i < count; ++i) {
        block.birth = block.placed += unzigzag(placed.varint());
        block.address += addresses.distance();
        block.site = sites.read<SiteId>();
        block.size = size_prediction.decode(block.site, sizes.varint());
        if (index_of(block.site) >= bounds.sites || block.placed >= bounds.placed) ByteReader::malformed();
        blocks.push_back(block);
    }
    for (size_t aged = 0; !ages.done();) {
        aged += ages.varint();
        const uint64_t age = ages.varint();
        if (aged >= count || age > blocks[aged].birth) ByteReader::malformed();
        blocks[aged].birth -= age;
    }
    return blocks;
}

}  // namespace memreel::store
