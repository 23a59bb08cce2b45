#pragma once

#include "model/row.hpp"

namespace memreel::ingest {

// A row that is still to be checked against the live blocks, and completed from them. A reallocation is a
// kRelease and a kReallocate, which succeed or fail together.
struct Change {
    uint64_t address;
    uint64_t size;  // of a block that begins
    Ticks time;
    ThreadId thread;
    uint32_t id;         // the SiteId of a block that begins, or the StackId that ends one
    uint64_t heap : 56;  // the instance of a LiveHeap
    RowKind kind : 8;    // kAllocate, kFree, kRelease or kReallocate
};

}  // namespace memreel::ingest
