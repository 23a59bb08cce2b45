#pragma once

#include <span>
#include <vector>

#include "store/sections/chunk/chunk_encoder.hpp"

namespace memreel::test {

// How an imitated program gets its addresses.
enum class Placement : uint8_t {
    kGlibc,  // a cache of seven blocks for each size, then other freed blocks, then the top of an arena
    kSlabs,  // the last freed block of a class, or else the next in the class's slab
    kWild,   // anything, with sizes, times and births to match
};

struct Imitation {
    uint64_t seed = 0;
    size_t rows = 0;
    size_t threads = 1;
    Placement placement = Placement::kGlibc;
    unsigned percent_surprises = 0;  // rows that leave their thread's loop, such as to free another's block
    Step first_step = 0;
};

// The rows of a program whose threads each go round a loop, and take turns at random.
std::vector<Row> imitated_rows(const Imitation& imitation);

struct LooseChunk {
    store::ChunkSummary summary;
    store::ChunkParts parts;

    static LooseChunk encode(Step first_step, std::span<const Row> rows);
    std::vector<Row> decode() const { return store::decode_rows(parts, summary, SIZE_MAX, SIZE_MAX); }
};

}  // namespace memreel::test
