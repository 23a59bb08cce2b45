#pragma once

// Reads what format version 1 stores in another way than the present one: see docs/format-1.md. Each function
// does the same as its namesake in `store`.

#include "store/sections/census.hpp"
#include "store/sections/chunk/chunk.hpp"

namespace memreel::store::v1 {

std::vector<Row> read_rows(ChunkReader reader, const ChunkSummary& summary, size_t sites, size_t stacks);
std::vector<Block> read_deaths(ChunkReader reader, const ChunkSummary& summary, size_t sites);
std::vector<Ticks> read_times(ChunkReader reader, const ChunkSummary& summary);
std::vector<Block> read_census_page(CensusReader reader, const CensusPage& page, BlockBounds bounds);

}  // namespace memreel::store::v1
