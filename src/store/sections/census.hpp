#pragma once

// A census lists every block that is live at the end of some chunk. It is to a trace what a key frame is to a
// video: a query for the live blocks starts from a census nearby, and not from the start of the trace.
// query/seek/live_scan.hpp does that.
//
// The blocks come allocator by allocator, each in address order, and are cut into pages of BlockColumns. The
// last part is an index with each page's range of addresses and births, so that a query about one address or
// one span of time can skip most pages.

#include <vector>

#include "model/range_map.hpp"
#include "store/file/section_writer.hpp"
#include "store/sections/block_columns.hpp"

namespace memreel::store {

using CensusOffset = SectionOffset<SectionKind::kCensus>;

struct CensusSummary {
    Step step = 0;  // the blocks are those live after all rows before it
    uint64_t blocks = 0;
    CensusOffset index;

    static CensusSummary decode(std::string_view bytes);
};

struct CensusPage {
    CensusOffset offset;
    uint64_t blocks = 0;
    Range addresses{UINT64_MAX, 0};
    Step least_placed = UINT64_MAX;
    Step least_birth = UINT64_MAX;
    Step most_birth = 0;
};

struct EncodedCensusPage {
    CensusPage page;  // all but its offset
    std::vector<PackedPart> parts;
};

// Encodes and compresses 1 to kMaxCensusPageBlocks blocks, on any thread.
inline constexpr size_t kMaxCensusPageBlocks = 65536;
EncodedCensusPage encode_census_page(std::span<const Block> blocks);

// Takes either single blocks, which it cuts into pages of `page_blocks`, or whole pages.
class CensusWriter {
public:
    CensusWriter(SectionFile& file, Step step, size_t page_blocks)
        : out_(file), summary_{.step = step}, page_blocks_(page_blocks) {}

    void add(const Block& block);
    void add(const EncodedCensusPage& page);
    void close();

private:
    void write_page();

    SectionWriter<SectionKind::kCensus> out_;
    CensusSummary summary_;
    size_t page_blocks_;
    std::vector<Block> open_page_;
    ByteWriter index_;
};

using CensusReader = SectionReader<SectionKind::kCensus>;
std::vector<CensusPage> read_census_index(CensusReader reader, const CensusSummary& summary);
std::vector<Block> read_census_page(CensusReader reader, const CensusPage& page, BlockBounds bounds);

}  // namespace memreel::store
