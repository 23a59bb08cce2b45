#include "store/sections/census.hpp"

namespace memreel::store {

CensusSummary CensusSummary::decode(std::string_view bytes) {
    ByteReader in(bytes);
    return {in.varint(), in.varint(), CensusOffset::read(in)};
}

EncodedCensusPage encode_census_page(std::span<const Block> blocks) {
    EncodedCensusPage encoded{.page = {.blocks = blocks.size()}};
    CensusPage& page = encoded.page;
    BlockColumns columns(blocks.size());
    for (const Block& block : blocks) {
        columns.add(block);
        page.addresses = {std::min(page.addresses.begin, block.address),
                          std::max(page.addresses.end, block.end())};
        page.least_placed = std::min(page.least_placed, block.placed);
        page.least_birth = std::min(page.least_birth, block.birth);
        page.most_birth = std::max(page.most_birth, block.birth);
    }
    for (const std::string& column : columns.take()) encoded.parts.push_back(pack_part(column));
    return encoded;
}

void CensusWriter::add(const Block& block) {
    open_page_.push_back(block);
    if (open_page_.size() == page_blocks_) write_page();
}

void CensusWriter::add(const EncodedCensusPage& encoded) {
    const CensusPage& page = encoded.page;
    out_.offset().write(index_);
    index_.put(page.blocks, page.addresses.begin, page.addresses.end, page.least_placed, page.least_birth,
               page.most_birth);
    for (const PackedPart& part : encoded.parts) out_.write_part(part);
    summary_.blocks += page.blocks;
}

void CensusWriter::write_page() {
    add(encode_census_page(open_page_));
    open_page_.clear();
}

void CensusWriter::close() {
    if (!open_page_.empty()) write_page();
    ByteWriter summary;
    summary.put(summary_.step, summary_.blocks);
    out_.offset().write(summary);
    out_.write_part(index_.take());
    out_.close(summary.take());
}

std::vector<CensusPage> read_census_index(CensusReader reader, const CensusSummary& summary) {
    reader.seek(summary.index);
    std::vector<CensusPage> pages;
    for (ColumnReader in(reader.read_part()); !in.done();) {
        CensusPage& page = pages.emplace_back(CensusPage{.offset = CensusOffset::read(in)});
        in.get(page.blocks, page.addresses.begin, page.addresses.end, page.least_placed, page.least_birth,
               page.most_birth);
    }
    return pages;
}

std::vector<Block> read_census_page(CensusReader reader, const CensusPage& page, BlockBounds bounds) {
    reader.seek(page.offset);
    return read_block_columns(reader, page.blocks, bounds);
}

}  // namespace memreel::store
