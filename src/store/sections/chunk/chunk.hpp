#pragma once

// A chunk holds up to 65,536 rows, and can be decoded without any other chunk. Each field of the rows is
// stored as a column, in a part of its own, because similar values that stand together compress well.
//
//   column     one entry for each                  holds
//   tags       row                                 RowKind | mode << 3 | kTagExtra
//   times      change of time                      rows since the last change
//   ticks      change of time                      ticks gained
//   threads    change of thread                    rows since the last change, thread id
//   sites      row that begins a block             site
//   sizes      row that begins a block             SizePrediction's code
//   addresses  such a row, unless kFreedLast       distance
//   links      row that ends a block of the chunk  by LinkMode
//   extras     row with kTagExtra                  age of a begun block, or stack that ended one
//   deaths     row that ends an older block        BlockColumns
//
// The tag's mode is an AddressMode in a row that begins a block, and a LinkMode in one that ends a block.
//
// A decoded free has its block's address, size, site and birth, so that it can be undone. Most blocks end in
// the chunk that began them, and the free then stores only a link to that row. A block from an earlier chunk
// is stored again in full, as one of this chunk's "deaths".

#include <vector>

#include "model/range_map.hpp"
#include "model/row.hpp"
#include "store/file/section_offset.hpp"
#include "store/file/section_reader.hpp"

namespace memreel::store {

inline constexpr size_t kMaxChunkRows = 65536;
inline constexpr int kTagModeShift = 3;
inline constexpr uint8_t kTagExtra = 1 << 5;

// How a row names the block that it ends.
enum class LinkMode : uint8_t {
    kRowsBack,      // the block was begun this many rows back
    kFromPrevious,  // a signed distance from the row that the last link named
    kDeath,         // begun in an earlier chunk: it is the next of the deaths
};

// The last, lowest and highest live bytes in a chunk, as they stood after each event. With these in the
// summaries, a query finds the peak or draws a timeline without decoding rows.
struct Level {
    uint64_t last = 0;
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    Step most_step = 0;  // the first row after which `most` held

    void observe(Step step) {
        least = std::min(least, last);
        if (last > most) {
            most = last;
            most_step = step;
        }
    }
};

struct HeapLevel {
    HeapId heap{};
    Level level;
};

struct ChunkSummary {
    Step first_step = 0;
    uint64_t rows = 0;
    uint64_t first_event = 0;
    uint64_t events = 0;
    Ticks first_time = 0;
    Ticks last_time = 0;
    uint64_t allocations = 0;  // in the heaps that count in totals
    uint64_t deaths = 0;
    Step oldest_death = 0;  // the least `placed` among the deaths
    Level total;            // of all heaps that count in totals
    SectionOffset<SectionKind::kChunk> deaths_offset;

    Step end_step() const { return first_step + rows; }
};

// The rest of the summary, which few queries need.
struct ChunkDetail {
    std::vector<HeapLevel> heaps;  // only the heaps that the chunk changes
    std::vector<Range> regions;    // these cover every block that a row begins or ends
};

std::string encode_chunk_summary(const ChunkSummary& summary, const ChunkDetail& detail);
ChunkSummary decode_chunk_summary(std::string_view bytes, ChunkDetail* detail = nullptr);

using ChunkReader = SectionReader<SectionKind::kChunk>;
std::vector<Row> read_rows(ChunkReader reader, const ChunkSummary& summary, size_t sites, size_t stacks);
std::vector<Block> read_deaths(ChunkReader reader, const ChunkSummary& summary, size_t sites);
std::vector<Ticks> read_times(ChunkReader reader, const ChunkSummary& summary);

}  // namespace memreel::store
