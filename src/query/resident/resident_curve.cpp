#include "query/resident/resident_curve.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace memreel::query {

std::vector<ResidentLevel> resident_points(const store::Trace& trace, const TimeColumns& columns) {
    std::map<size_t, ResidentLevel> kept;  // by column, counted from 1
    for (const ResidentLevel& level : trace.resident_levels()) {
        if (level.time > columns.end) {
            kept[SIZE_MAX] = level;
            break;
        }
        const bool before = level.time < columns.begin;
        ResidentLevel& highest = kept[before ? 0 : 1 + columns.column_of(level.time)];
        if (before || level.bytes >= highest.bytes) highest = level;
    }
    std::vector<ResidentLevel> points;
    points.reserve(kept.size());
    for (const auto& [column, level] : kept) points.push_back(level);
    return points;
}

std::vector<uint64_t> resident_curve(const store::Trace& trace, const TimeColumns& columns) {
    std::vector<uint64_t> levels(columns.count);
    size_t from = 0;
    // A process that was attached to did not begin empty, and nor does a trace whose start was dropped.
    const bool is_old = (trace.dropped() || trace.count_notes({NoteKind::kOldBlocks}) != 0) &&
                        !trace.resident_levels().empty();
    if (is_old) levels.front() = trace.resident_levels().front().bytes;
    double before = is_old ? static_cast<double>(levels.front()) : 0;
    for (const auto& [time, bytes] : trace.resident_levels()) {
        const size_t to = columns.column_of(std::min(time, columns.end));
        const auto level = static_cast<double>(bytes);
        for (size_t column = from + 1; column < to; ++column) {
            levels[column] = static_cast<uint64_t>(std::lerp(
                before, level, static_cast<double>(column - from) / static_cast<double>(to - from)));
        }
        levels[to] = std::max(levels[to], bytes);
        from = to;
        before = level;
    }
    std::fill(levels.begin() + static_cast<ptrdiff_t>(from) + 1, levels.end(), static_cast<uint64_t>(before));
    return levels;
}

// The nearest level could be from just after a large free, so the last one before the moment is taken.
// A later sample counts too if no event lies between the moment and it.
std::optional<uint64_t> resident_bytes_at(const store::Trace& trace, const Moment& moment) {
    const auto samples = trace.residency();
    const auto later_sample = std::ranges::upper_bound(samples, moment.step, {}, &store::ResidencyRef::step);
    const Ticks time =
        std::max(moment.time, later_sample == samples.begin() ? 0 : std::prev(later_sample)->time);
    const auto levels = trace.resident_levels();
    const auto later = std::ranges::upper_bound(levels, time, {}, &ResidentLevel::time);
    return later == levels.begin() ? std::nullopt : std::optional(std::prev(later)->bytes);
}

}  // namespace memreel::query
