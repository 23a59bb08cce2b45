#pragma once

// Connects unwinders to the running process: its modules, its memory and the session's rule cache.

#include "recorder/unwind/unwinder.hpp"

namespace memreel::recorder {

class RingWriter;

// Modules that a walk runs through for the first time are announced on `ring`.
UnwindSources process_sources(RingWriter& ring);

// To be called after the program has unmapped or protected memory, which may have been part of a stack.
void note_unreadable(uint64_t begin, uint64_t bytes);

}  // namespace memreel::recorder
