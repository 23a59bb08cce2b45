#pragma once

#include "store/file/section_writer.hpp"
#include "store/sections/chunk/chunk.hpp"

namespace memreel::store {

// A chunk that is ready for the file.
struct EncodedChunk {
    ChunkSummary summary;
    ChunkDetail detail;
    std::vector<PackedPart> columns;
    std::vector<PackedPart> deaths;

    void write(SectionFile& file);
};

// Encodes and compresses 1 to kMaxChunkRows rows, on any thread. Their ids are those of the file, and their
// times do not decrease. Of the summary it fills in the steps, the times, the deaths and the regions.
EncodedChunk encode_chunk(Step first_step, std::span<const Row> rows);

}  // namespace memreel::store
