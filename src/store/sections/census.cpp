#include "store/sections/census.hpp"

#include <algorithm>

#include "store/sections/column.hpp"

namespace memreel::store {

CensusPiece CensusPiece::of(const SectionEntry& section) {
    ByteReader in(section.summary);
    return {{in.varint(), in.varint(), CensusOffset::read(in)}, !in.done() && in.read<bool>(), &section};
}

EncodedCensusPage encode_census_page(std::span<const Block> blocks) {
    EncodedCensusPage encoded{.page = {.blocks = blocks.size()}};
    CensusPage& page = encoded.page;
    for (const Block& block : blocks) {
        page.addresses = {std::min(page.addresses.begin, block.address),
                          std::max(page.addresses.end, block.end())};
        page.least_placed = std::min(page.least_placed, block.placed);
        page.least_birth = std::min(page.least_birth, block.birth);
        page.most_birth = std::max(page.most_birth, block.birth);
    }
    encoded.parts.push_back(encode_block_list(blocks));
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
    if (page.blocks > kMaxCensusPageBlocks) ByteReader::malformed();
    std::vector<Block> blocks(page.blocks);
    decode_block_list(reader.read_part(), bounds, blocks);
    return blocks;
}

}  // namespace memreel::store
