#include "store/sections/census.hpp"

namespace memreel::store {

CensusSummary CensusSummary::decode(std::string_view bytes) {
    ByteReader in(bytes);
    return {in.varint(), in.varint(), CensusOffset::read(in)};
}

void CensusWriter::add(const Block& block) {
    columns_.add(block);
    page_.addresses = {std::min(page_.addresses.begin, block.address),
                       std::max(page_.addresses.end, block.end())};
    page_.least_placed = std::min(page_.least_placed, block.placed);
    page_.least_birth = std::min(page_.least_birth, block.birth);
    page_.most_birth = std::max(page_.most_birth, block.birth);
    if (++page_.blocks == page_blocks_) write_page();
}

void CensusWriter::write_page() {
    out_.offset().write(index_);
    index_.put(page_.blocks, page_.addresses.begin, page_.addresses.end, page_.least_placed,
               page_.least_birth, page_.most_birth);
    for (const std::string& column : columns_.take()) out_.write_part(column);
    summary_.blocks += page_.blocks;
    page_ = {};
}

void CensusWriter::close() {
    if (page_.blocks != 0) write_page();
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
