#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "query/seek/progress.hpp"
#include "store/trace.hpp"

namespace memreel::query {

// The times from `begin` to `end`, both included, in columns of equal width.
struct TimeColumns {
    Ticks begin = 0;
    Ticks end = 0;
    size_t count = 1;

    // `time` must lie within them.
    size_t column_of(Ticks time) const {
        return static_cast<size_t>(__uint128_t{time - begin} * count / (__uint128_t{end - begin} + 1));
    }
    // The last time that falls into a column up to this one.
    Ticks last_time_of(size_t column) const {
        return begin + static_cast<Ticks>(((__uint128_t{end - begin} + 1) * (column + 1) - 1) / count);
    }
};

// A stretch of time as a user gives it, in seconds or with a unit. By default it is all that the trace keeps.
struct TimeSpan {
    std::optional<std::string> from, to;
    size_t columns = 1;
};

// Gives fewer columns than were asked for if one would be narrower than a tick.
TimeColumns columns_of(const store::Trace& trace, const TimeSpan& span);

// Each column has the most live bytes that held at any moment of it, so no spike is lost.
struct Timeline {
    std::vector<std::vector<uint64_t>> series;
    std::vector<uint64_t> total;      // of the series together
    std::vector<double> allocations;  // in the series together
    Step highest = 0;                 // the rows up to the first moment with the most in `total`
    // False if a chunk that spans several columns was drawn from its summary.
    bool exact = true;
};

struct TimelineOptions {
    TimeColumns columns;
    std::vector<std::vector<HeapId>> series;  // no heap in two
    size_t max_chunks = SIZE_MAX;             // to decode, widest first, besides the two at the ends
    // Draws a chunk that is not decoded as straight lines through its first, highest and last levels.
    // Otherwise its highest level fills every column that it touches, which looks coarser but is never too
    // low. With interpolation, the allocations are right only if the series are all heaps.
    bool interpolate = false;
};

// The live bytes of every heap at every chunk's end, from which any stretch of time can be drawn.
class HeapLevels {
public:
    explicit HeapLevels(const store::Trace& trace);

    uint64_t peak(HeapId heap) const { return peaks_[index_of(heap)].bytes; }
    // The row after which the heap first held its peak.
    Step peak_step(HeapId heap) const { return peaks_[index_of(heap)].step; }
    // The same heaps, the highest peak first.
    std::vector<HeapId> by_peak(std::vector<HeapId> heaps) const;

    // The live bytes of each heap after `step` rows, indexed by HeapId.
    std::vector<uint64_t> after(Step step) const;
    Timeline timeline(const TimelineOptions& options, const Progress& progress = {}) const;

private:
    struct Peak {
        uint64_t bytes = 0;
        Step step = 0;
    };

    std::span<const store::HeapLevel> changes(size_t chunk) const {
        return std::span(changes_).subspan(first_changes_[chunk],
                                           first_changes_[chunk + 1] - first_changes_[chunk]);
    }
    std::vector<uint64_t> before_chunk(size_t chunk) const;
    std::vector<double> allocations_of(std::span<const std::vector<HeapId>> series, size_t first,
                                       size_t count, const Progress& progress) const;

    const store::Trace& trace_;
    std::vector<store::HeapLevel> changes_;
    std::vector<size_t> first_changes_{0};
    std::vector<Peak> peaks_;
};

}  // namespace memreel::query
