#include "query/tree/size_class.hpp"

#include <fmt/core.h>

#include <array>

namespace memreel::query {

std::string size_class_name(size_t index) {
    static constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (index == 0) return "0 to 8 B";
    const size_t lower_bits = index + 2;
    const uint64_t lower = uint64_t{1} << lower_bits % 10;
    if (lower_bits < 10) return fmt::format("{} to {} B", lower + 1, 2 * lower);
    return fmt::format("over {} to {} {}", lower, 2 * lower, kUnits[lower_bits / 10]);
}

}  // namespace memreel::query
