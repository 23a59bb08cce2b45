#pragma once

// The mappings that libc makes for the program without going through mmap's hook: thread stacks and System V
// segments. Each is a block of the address space, with its own class.
//
// A stack begins at pthread_create and ends at pthread_join. Nobody reports the end of a detached thread's
// stack, which glibc keeps for reuse or unmaps. It ends when another mapping takes its place, or a scan finds
// it gone.

#include <span>

#include "collector/residency/page_scanner.hpp"
#include "ingest/ingest.hpp"

namespace memreel::collector {

void map_thread_stack(ingest::Ingest& ingest, Range range, SiteId site);
// `known_at` is the row at which the join began. A stack that is younger belongs to the next thread.
void join_thread_stack(ingest::Ingest& ingest, uint64_t inside, Step known_at, StackId stack);
// Ends the stacks from before row `scanned_at` that the scan did not find.
void end_unmapped_stacks(ingest::Ingest& ingest, std::span<const ScannedMapping> scan, Step scanned_at,
                         Ticks now);

void attach_segment(ingest::Ingest& ingest, Range range, SiteId site);
void detach_segment(ingest::Ingest& ingest, uint64_t address, StackId stack);

}  // namespace memreel::collector
