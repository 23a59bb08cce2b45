#include "store/sections/census.hpp"

#include <algorithm>

namespace memreel::store {

CensusPiece CensusPiece::of(const SectionEntry& section) {
    ByteReader in(section.summary);
    return {{in.varint(), in.varint(), CensusOffset::read(in)}, !in.done() && in.read<bool>(), &section};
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

void write_census_piece(SectionFile& file, Step step, std::span<const EncodedCensusPage> pages,
                        bool is_last) {
    SectionWriter<SectionKind::kCensus> out(file);
    ByteWriter index;
    uint64_t blocks = 0;
    for (const auto& [page, parts] : pages) {
        out.offset().write(index);
        index.put(page.blocks, page.addresses.begin, page.addresses.end, page.least_placed, page.least_birth,
                  page.most_birth);
        for (const PackedPart& part : parts) out.write_part(part);
        blocks += page.blocks;
    }
    ByteWriter summary;
    summary.put(step, blocks);
    out.offset().write(summary);
    summary.put(!is_last);
    out.write_part(index.take());
    out.close(summary.take());
}

void CensusWriter::add(const Block& block) {
    constexpr size_t kPagesPerPiece = 16;
    open_page_.push_back(block);
    if (open_page_.size() < page_blocks_) return;
    pages_.push_back(encode_census_page(open_page_));
    open_page_.clear();
    if (pages_.size() == kPagesPerPiece) write_census_piece(file_, step_, std::exchange(pages_, {}), false);
}

void CensusWriter::close() {
    if (!open_page_.empty()) pages_.push_back(encode_census_page(open_page_));
    write_census_piece(file_, step_, pages_, true);
}

std::vector<CensusPiece> census_pieces(const Storage& storage, const SectionEntry& last) {
    std::vector<CensusPiece> pieces{CensusPiece::of(last)};
    for (size_t index = last.index; index-- > 0;) {
        const SectionEntry& section = storage.sections()[index];
        if (section.kind != SectionKind::kCensus) continue;
        const CensusPiece piece = CensusPiece::of(section);
        if (!piece.continues || piece.summary.step != pieces.back().summary.step) break;
        pieces.push_back(piece);
    }
    std::ranges::reverse(pieces);
    return pieces;
}

std::vector<CensusPage> read_census_index(CensusReader reader, const CensusPiece& piece) {
    reader.seek(piece.summary.index);
    std::vector<CensusPage> pages;
    for (ColumnReader in(reader.read_part()); !in.done();) {
        CensusPage& page = pages.emplace_back(CensusPage{piece.section, CensusOffset::read(in)});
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
