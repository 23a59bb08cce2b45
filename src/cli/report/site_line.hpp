#pragma once

#include "store/sections/frame_converter.hpp"

namespace memreel::cli {

// `load_level level.cpp:42 ← main`, printable and at most `width` columns. Callers get the room that is left.
std::string site_line(const store::FrameConverter& frames, const store::Location& allocation_site,
                      std::span<const store::NameId> callers, size_t width);

}  // namespace memreel::cli
