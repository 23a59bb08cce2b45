#pragma once

// A chunk holds up to 65,536 rows, and can be decoded without any other chunk. It has four parts:
//
//   times     the changes of time              stamps.hpp
//   threads   the changes of thread            stamps.hpp
//   rows      a recipe for each row            row_recipes.hpp
//   deaths    the older blocks that it ends    block_list.hpp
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

struct ChunkParts {
    std::string times, threads, rows, deaths;
};

// The rows are malformed unless their sites and stacks are below these counts.
std::vector<Row> decode_rows(ChunkParts parts, const ChunkSummary& summary, size_t sites, size_t stacks);

using ChunkReader = SectionReader<SectionKind::kChunk>;
std::vector<Row> read_rows(ChunkReader reader, const ChunkSummary& summary, size_t sites, size_t stacks);
std::vector<Block> read_deaths(ChunkReader reader, const ChunkSummary& summary, size_t sites);
std::vector<Ticks> read_times(ChunkReader reader, const ChunkSummary& summary);

}  // namespace memreel::store
