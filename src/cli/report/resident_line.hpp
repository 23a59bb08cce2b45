#pragma once

#include "query/resident/resident.hpp"

namespace memreel::cli {

// `Resident 120 MiB at most: 80 MiB heap, 30 MiB ...`, or nothing without samples.
std::string resident_line(const store::Trace& trace, const std::optional<query::ResidentMemory>& memory,
                          size_t width);

}  // namespace memreel::cli
