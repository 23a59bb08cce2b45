// Reads the headers that glibc's malloc puts before its blocks.
//
// A chunk is two words and then its block. The second word is the chunk's size, with flags in its low bits.
//
//   | prev_size | size, flags | block ...........| prev_size | size, flags | block ...
//                             <------- usable size --------->
//
// The chunks of a heap lie in a row. One is in use if the next has the flag PREV_INUSE, and otherwise its
// size is repeated in the next one's prev_size. The row ends with the arena's top chunk or, where the arena
// has gone on elsewhere, with a fence of chunks that are too small to be real. A large block has a mapping of
// its own instead, and a chunk with the flag IS_MMAPPED.
#pragma once

#include <optional>
#include <vector>

#include "collector/old_heap/word_reader.hpp"

namespace memreel::collector {

inline constexpr uint64_t kChunkHeaderBytes = 16;

struct ChunkRow {
    uint64_t end = 0;  // where a row that is not whole breaks off
    uint64_t chunks = 0;
    bool is_whole = false;
    bool ends_at_top = false;
};

// Follows the row that begins with `memory_range`, and adds the blocks in use to `blocks` unless that is
// null.
ChunkRow walk_chunks(WordReader& memory, Range memory_range, uint64_t top, std::vector<Range>* blocks);

// Whether the main arena might have begun a row here, in memory that was new.
bool may_begin_main_row(WordReader& memory, uint64_t address);

struct MappedChunk {
    Range block;
    uint64_t mapping_end = 0;
};

// The chunk whose mapping begins with `pages` and lies within them, if there is one.
std::optional<MappedChunk> mapped_chunk_at(WordReader& memory, Range pages);

}  // namespace memreel::collector
