#pragma once

// A chunk is up to 65,536 rows, a column per part, and depends on no other chunk.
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
//   ...        death row                           BlockColumns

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
    kRowsBack,
    kFromPrevious,  // a step from the row that the last link named
    kDeath,         // born in an earlier chunk: the next death row
};

// Live bytes over a chunk, as they stood after each event.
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
    uint64_t allocations = 0;  // like `total`, without address space
    uint64_t deaths = 0;
    Step oldest_death = 0;  // the least `placed` of the death rows
    Level total;
    SectionOffset<SectionKind::kChunk> deaths_offset;

    Step end_step() const { return first_step + rows; }
};

// The rest of the summary, which few queries need.
struct ChunkDetail {
    std::vector<HeapLevel> heaps;  // those that changed
    std::vector<Range> regions;    // cover every block that a row begins or ends
};

std::string encode_chunk_summary(const ChunkSummary& summary, const ChunkDetail& detail);
ChunkSummary decode_chunk_summary(std::string_view bytes, ChunkDetail* detail = nullptr);

using ChunkReader = SectionReader<SectionKind::kChunk>;
std::vector<Row> read_rows(ChunkReader reader, const ChunkSummary& summary, size_t sites, size_t stacks);
std::vector<Block> read_deaths(ChunkReader reader, const ChunkSummary& summary, size_t sites);

}  // namespace memreel::store
