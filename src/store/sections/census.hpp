#pragma once

// A census lists every block that is live at the end of some chunk. It is to a trace what a key frame is to a
// video: a query for the live blocks starts from a census nearby, and not from the start of the trace.
// query/seek/live_scan.hpp does that.
//
// The blocks are cut into pages, each of them a block list. An index has each page's range of addresses and
// births, so that a query about one address or one span of time can skip most pages.
//
// Listing a large heap takes long, and later chunks cannot wait for it. So a census is written in *pieces*,
// each a section with some pages and their index, and counts only once its last piece is there.

#include <vector>

#include "model/range_map.hpp"
#include "store/file/section_reader.hpp"
#include "store/file/section_writer.hpp"
#include "store/sections/block_list.hpp"

namespace memreel::store {

using CensusOffset = SectionOffset<SectionKind::kCensus>;

struct CensusSummary {
    Step step = 0;  // the blocks are those live after all rows before it
    uint64_t blocks = 0;
    CensusOffset index;
};

struct CensusPiece {
    CensusSummary summary;
    bool continues = false;  // it is not the last
    const SectionEntry* section = nullptr;

    static CensusPiece of(const SectionEntry& section);
};

struct CensusPage {
    const SectionEntry* section = nullptr;
    CensusOffset offset;
    uint64_t blocks = 0;
    Range addresses{UINT64_MAX, 0};
    Step least_placed = UINT64_MAX;
    Step least_birth = UINT64_MAX;
    Step most_birth = 0;
};

struct EncodedCensusPage {
    CensusPage page;  // all but where it is
    std::vector<PackedPart> parts;
};

// Encodes and compresses 1 to kMaxCensusPageBlocks blocks, on any thread. Address order compresses best.
inline constexpr size_t kMaxCensusPageBlocks = 65536;
EncodedCensusPage encode_census_page(std::span<const Block> blocks);

// `step` is the end of a chunk in the file, and not before that of an earlier census. A census is abandoned
// by leaving out its last piece, and the next must then have a later step.
void write_census_piece(SectionFile& file, Step step, std::span<const EncodedCensusPage> pages, bool is_last);

// Returns all pieces of the census that `last` completes, in order.
std::vector<CensusPiece> census_pieces(const Storage& storage, const SectionEntry& last);

using CensusReader = SectionReader<SectionKind::kCensus>;
std::vector<CensusPage> read_census_index(CensusReader reader, const CensusPiece& piece);
std::vector<Block> read_census_page(CensusReader reader, const CensusPage& page, BlockBounds bounds);

}  // namespace memreel::store
