#pragma once

#include "collector/code/code_map.hpp"
#include "collector/old_heap/old_heap.hpp"
#include "ingest/ingest.hpp"

namespace memreel::collector {

// Writes the mappings, and then the blocks as one event, in which they begin without being allocated.
void write_old_heap(const OldHeap& old, ingest::Ingest& ingest, ingest::LiveHeap& heap, CodeMap& code);

}  // namespace memreel::collector
