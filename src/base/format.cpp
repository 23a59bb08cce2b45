#include "base/format.hpp"

#include <fmt/core.h>

namespace memreel::inline base {

std::string format_bytes(uint64_t bytes) {
    if (bytes < 1024) return fmt::format("{} B", bytes);
    double value = static_cast<double>(bytes) / 1024;
    const char* unit = "KMGTPE";
    for (; value >= 1023.5; ++unit) value /= 1024;
    return fmt::format("{:.{}f} {}iB", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, *unit);
}

std::string format_count(uint64_t count) {
    std::string digits = std::to_string(count);
    for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
    return digits;
}

std::string format_seconds(double seconds) {
    if (seconds == 0) return "0 s";
    if (seconds < 0.0009995) return fmt::format("{:.0f} µs", seconds * 1e6);
    if (seconds < 0.99995) return fmt::format("{:.{}f} ms", seconds * 1e3, seconds < 0.009995 ? 2 : 1);
    return fmt::format("{:.3f} s", seconds);
}

std::string format_address(uint64_t address) { return fmt::format("{:#x}", address); }

std::string format_percent(uint64_t part, uint64_t whole) {
    return fmt::format("{:.1f}%",
                       whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string counted(uint64_t count, std::string_view noun, std::string_view plural) {
    if (count == 1) return fmt::format("1 {}", noun);
    return fmt::format("{} {}{}", format_count(count), plural.empty() ? noun : plural,
                       plural.empty() ? "s" : "");
}

}  // namespace memreel::inline base
