#include "store/sections/chunk/region_tracker.hpp"

namespace memreel::store {
namespace {

constexpr size_t kMaxRegions = 8;

// Joins sorted ranges that are at most `gap` apart.
void join(std::vector<Range>& ranges, uint64_t gap) {
    size_t kept = 0;
    for (const Range range : ranges) {
        Range& last = ranges[kept == 0 ? 0 : kept - 1];
        if (kept != 0 && (range.begin <= last.end || range.begin - last.end <= gap)) {
            last.end = std::max(last.end, range.end);
        } else {
            ranges[kept++] = range;
        }
    }
    ranges.resize(kept);
}

}  // namespace

void RegionTracker::add(uint64_t address, uint64_t size) {
    const uint64_t granule = address >> kGranuleBits;
    seen_[granule % seen_.size()] = granule + 1;
    const uint64_t begin = granule << kGranuleBits;
    ranges_.push_back({begin, std::max(Range::sized(begin, kGranule).end, Range::sized(address, size).end)});
}

std::vector<Range> RegionTracker::take() {
    seen_ = {};
    std::vector<Range> ranges = std::exchange(ranges_, {});
    std::ranges::sort(ranges, {}, &Range::begin);
    join(ranges, 0);
    // Keep the widest gaps, and close the others.
    if (ranges.size() > kMaxRegions) {
        std::vector<uint64_t> gaps;
        for (size_t i = 1; i < ranges.size(); ++i) gaps.push_back(ranges[i].begin - ranges[i - 1].end);
        std::ranges::nth_element(gaps, gaps.end() - kMaxRegions);
        join(ranges, gaps.end()[-static_cast<ptrdiff_t>(kMaxRegions)]);
    }
    return ranges;
}

}  // namespace memreel::store
