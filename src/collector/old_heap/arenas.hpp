// Finds glibc's arenas, which libc does not export.
//
// An arena is a `struct malloc_state`. Releases differ only in what comes before `top`:
//
//   mutex flags [have_fastchunks] [fastbinsY[10]] top last_remainder bins[254] binmap next next_free
//                from 2.27         until 2.42                                 [attached_threads] system_mem
//
// An empty bin is two words that point 16 bytes before themselves, and the last bin is never used. So the
// main arena is where libc's data has such a pair, from which the ring of `next` pointers leads back to it.
// The first of those pointers also tells the offset of `top`, and thereby the layout.
#pragma once

#include <span>
#include <vector>

#include "collector/old_heap/word_reader.hpp"

namespace memreel::collector {

struct GlibcArena {
    uint64_t address = 0;
    uint64_t top = 0;           // its last chunk, which is free
    uint64_t system_bytes = 0;  // that it has from the kernel
    bool is_locked = false;
    bool is_contiguous = false;       // all its memory is from sbrk
    std::vector<uint64_t> fast_bins;  // the first chunk of each list that is not empty
    // For an arena other than the main one: each heap, from its first chunk to its end.
    std::vector<Range> heaps;
};

// The main arena comes first. Empty if there is none in these ranges.
std::vector<GlibcArena> find_arenas(WordReader& memory, std::span<const Range> libc_data);

}  // namespace memreel::collector
