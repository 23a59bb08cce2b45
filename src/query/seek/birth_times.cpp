#include "query/seek/birth_times.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace memreel::query {
namespace {

constexpr size_t kStretchRows = 64;
constexpr size_t kSurvivorsWorthIndexing = 2048;

// The position of the last value that is at most `wanted`, or 0. No branch depends on the values.
template <class Value>
size_t last_at_most(std::span<const Value> values, uint64_t wanted) {
    size_t at = 0;
    for (size_t rest = values.size(); rest > 1; rest -= rest / 2)
        at += values[at + rest / 2] <= wanted ? rest / 2 : 0;
    return at;
}

}  // namespace

void BirthTimes::enter(const store::ChunkRef& chunk) {
    static_assert(store::kMaxChunkRows - 1 <= UINT16_MAX);
    Survivors survivors;
    for (size_t row = 0; row < current_.size(); ++row) {
        if (current_[row] == kGone) continue;
        survivors.rows.push_back(static_cast<uint16_t>(row));
        survivors.births.push_back(current_[row]);
    }
    survivors.compact();
    earlier_.push_back(std::move(survivors));
    first_steps_.push_back(std::exchange(first_step_, chunk.first_step));
    current_.assign(chunk.rows, kGone);
}

Ticks BirthTimes::take_earlier(Step placed) {
    // Only a damaged trace names a block before any has begun.
    if (earlier_.empty()) return kGone;
    const size_t chunk = last_at_most<Step>(first_steps_, placed);
    Survivors& survivors = earlier_[chunk];
    const size_t at = survivors.position_of(placed - first_steps_[chunk]);
    if (survivors.rows.empty()) return kGone;
    const Ticks birth = std::exchange(survivors.births[at], kGone);
    if (++survivors.gone > survivors.rows.size() / 2) survivors.compact();
    return birth;
}

size_t BirthTimes::Survivors::position_of(size_t row) const {
    if (stretches.empty()) return last_at_most<uint16_t>(rows, row);
    // A damaged trace may name any row.
    const size_t stretch = std::min(row / kStretchRows, stretches.size() - 2);
    const size_t first = stretches[stretch];
    const size_t at =
        first + last_at_most(std::span(rows).subspan(first, stretches[stretch + 1] - first), row);
    return std::min(at, rows.size() - 1);
}

void BirthTimes::Survivors::compact() {
    Survivors kept;
    kept.rows.reserve(rows.size() - gone);
    kept.births.reserve(rows.size() - gone);
    for (size_t at = 0; at < rows.size(); ++at) {
        if (births[at] == kGone) continue;
        kept.rows.push_back(rows[at]);
        kept.births.push_back(births[at]);
    }
    if (kept.rows.size() >= kSurvivorsWorthIndexing) {
        kept.stretches.resize(kept.rows.back() / kStretchRows + 2);
        for (const uint16_t row : kept.rows) ++kept.stretches[row / kStretchRows + 1];
        std::partial_sum(kept.stretches.begin(), kept.stretches.end(), kept.stretches.begin());
    }
    *this = std::move(kept);
}

}  // namespace memreel::query
