#include "cli/text/growth_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/format.hpp"

namespace memreel::cli {

std::string format_change(int64_t bytes) {
    const auto wrapped = static_cast<uint64_t>(bytes);
    return bytes < 0 ? "-" + format_bytes(0 - wrapped) : (bytes > 0 ? "+" : "") + format_bytes(wrapped);
}

std::string format_rate(double bytes_per_second) {
    constexpr std::array<std::pair<const char*, double>, 4> kPeriods = {
        {{"/s", 1}, {"/min", 60}, {"/h", 3600}, {"/d", 86400}}};
    const auto* period = kPeriods.begin();
    while (bytes_per_second != 0 && std::abs(bytes_per_second) * period->second < 10 &&
           period != &kPeriods.back())
        ++period;
    return format_change(std::llround(std::clamp(bytes_per_second * period->second, -1e18, 1e18))) +
           period->first;
}

std::string format_span(double seconds) {
    if (seconds < 120) return format_seconds(seconds);
    const auto whole = static_cast<uint64_t>(std::min(seconds, 1e18));
    if (whole < 3600) return fmt::format("{}min {}s", whole / 60, whole % 60);
    if (whole < 86400) return fmt::format("{}h {}min", whole / 3600, whole / 60 % 60);
    return fmt::format("{}d {}h", whole / 86400, whole / 3600 % 24);
}

std::string sparkline(std::span<const uint64_t> levels, size_t width) {
    constexpr std::array kHeights = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const auto [lowest, highest] = std::ranges::minmax(levels);
    std::string line;
    for (size_t column = 0; column < width; ++column) {
        const uint64_t level = levels[column * (levels.size() - 1) / (width - 1)];
        const double share =
            lowest == highest ? 0
                              : static_cast<double>(level - lowest) / static_cast<double>(highest - lowest);
        line += kHeights[std::lround(share * (kHeights.size() - 1))];
    }
    return line;
}

std::string why_ended_by_exec(const store::Trace& trace) {
    if (!trace.ending() || trace.ending()->kind != EndKind::kExec) return "";
    return "this process went on to run another program; `memreel processes` names that one's trace";
}

}  // namespace memreel::cli
