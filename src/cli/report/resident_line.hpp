#pragma once

// What a report says beyond the heap: resident memory, and the other processes.

#include "query/processes/processes.hpp"
#include "query/resident/resident.hpp"

namespace memreel::cli {

// At the largest sample. Nothing if that cannot be explained, or not in an instant.
std::optional<query::ResidentMemory> resident_at_its_peak(const store::Trace& trace,
                                                          std::span<const SiteTotal> peak_totals);

// The process of the same recording that says most, if this one only launched others.
std::optional<query::ProcessImage> larger_process(const store::Trace& trace);

// `Resident 120 MiB at most: 80 MiB heap, 30 MiB ...`, or nothing without samples.
std::string resident_line(const store::Trace& trace, const std::optional<query::ResidentMemory>& memory,
                          size_t width);

}  // namespace memreel::cli
