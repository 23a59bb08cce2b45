#pragma once

#include <span>

#include "model/residency.hpp"
#include "store/file/section_reader.hpp"
#include "store/file/section_writer.hpp"

namespace memreel::store {

template <>
inline constexpr auto kLayout<ResidencySummary> = std::tuple(&ResidencySummary::step, &ResidencySummary::time,
                                                             &ResidencySummary::resident_bytes,
                                                             &ResidencySummary::recorder_bytes,
                                                             &ResidencySummary::live_bytes,
                                                             &ResidencySummary::most_resident_bytes);
template <>
inline constexpr auto kLayout<ResidentLevel> = std::tuple(&ResidentLevel::time, &ResidentLevel::bytes);

void write_residency(SectionFile& file, const ResidencySummary& summary, std::span<const ResidentArea> areas);
std::vector<ResidentArea> read_residency(SectionReader<SectionKind::kResidency> reader);

}  // namespace memreel::store
