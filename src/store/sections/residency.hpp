#pragma once

#include <optional>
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

template <>
inline constexpr auto kLayout<PageStates> = std::tuple(&PageStates::shared_bytes, &PageStates::huge_bytes,
                                                       &PageStates::lazily_freed_bytes,
                                                       &PageStates::swapped_bytes);

void write_residency(SectionFile& file, const ResidencySummary& summary, std::span<const ResidentArea> areas,
                     const std::optional<PageStates>& states = {});
// The states follow the ResidencySummary, if they were read.
std::optional<PageStates> read_page_states(std::string_view summary);
std::vector<ResidentArea> read_residency(SectionReader<SectionKind::kResidency> reader);

}  // namespace memreel::store
