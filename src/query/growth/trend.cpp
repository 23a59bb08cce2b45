#include "query/growth/trend.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <vector>

#include "model/ids.hpp"

namespace memreel::query {
namespace {

// A curve is a step if this many of its intervals hold this share of its rise.
constexpr size_t kMaxJumps = 3;
constexpr double kStepShare = 0.9;

bool is_step(std::vector<double> rises, double total) {
    std::ranges::sort(rises, std::greater());
    rises.resize(kMaxJumps);
    return std::reduce(rises.begin(), rises.end()) >= kStepShare * total;
}

// A curve that rises now and then, such as that of an array that doubles, has stopped only once it has
// rested for over twice as long as it ever did between two rises.
bool has_levelled(std::span<const double> rises, double total) {
    const double noticeable = total / static_cast<double>(rises.size()) / 8;
    size_t rest = 0;
    size_t longest_period = 0;
    for (const double rise : rises) {
        ++rest;
        if (rise <= noticeable) continue;
        longest_period = longest_period == 0 ? 1 : std::max(longest_period, rest);
        rest = 0;
    }
    return rest >= rises.size() / 4 && rest > 2 * longest_period;
}

}  // namespace

std::string_view name_of(Trend trend) {
    constexpr std::array kNames = {"steady", "step", "levelled", "fluctuating", "flat", "shrinking"};
    return kNames[index_of(trend)];
}

// The shape is judged by the curve's floor, which at each point is the lowest level still to come. The floor
// never falls, and so leaves out the blocks that come and go.
Trend trend_of(std::span<const uint64_t> levels) {
    if (levels.back() <= levels.front())
        return levels.back() == levels.front() ? Trend::kFlat : Trend::kShrinking;
    std::vector<double> rises(levels.size() - 1);
    uint64_t floor = levels.back();
    uint64_t deepest_fall = 0;
    for (size_t point = rises.size(); point-- > 0;) {
        const uint64_t lower = std::min(floor, levels[point]);
        rises[point] = static_cast<double>(floor - lower);
        floor = lower;
        deepest_fall = std::max(deepest_fall, levels[point] - floor);
    }
    if (deepest_fall >= levels.back() - levels.front()) return Trend::kFluctuating;
    const auto total = static_cast<double>(levels.back() - floor);
    if (is_step(rises, total)) return Trend::kStep;
    return has_levelled(rises, total) ? Trend::kLevelled : Trend::kSteady;
}

}  // namespace memreel::query
