#pragma once

// Figures that users type. Anything else is an Error that shows the right form.

#include <cstdint>
#include <string_view>

#include "model/range_map.hpp"

namespace memreel::cli {

// Hexadecimal, with or without `0x`.
uint64_t parse_address(std::string_view text);
// At least one byte.
Range parse_addresses(std::string_view address, std::string_view size);
// `2.5` or `2.5%`, as a fraction.
double parse_percent(std::string_view text);

}  // namespace memreel::cli
