#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "model/ids.hpp"

namespace memreel::store {

// A list of steps in rising order, which tells how many are below a given one. A search among millions would
// miss the cache a dozen times. So the range of steps is cut into equal buckets, and only one is searched.
class RankedSteps {
public:
    RankedSteps() = default;
    // For about `count` steps, none of which is above `last`.
    RankedSteps(size_t count, Step last)
        : shift_(std::min(static_cast<int>(std::bit_width(last / (count / kStepsPerBucket + 1))), 63)) {
        steps_.reserve(count);
        bucket_starts_.reserve((last >> shift_) + 1);
    }

    void push_back(Step step) {
        if (step >> shift_ >= bucket_starts_.size())
            bucket_starts_.resize((step >> shift_) + 1, steps_.size());
        steps_.push_back(step);
    }
    size_t size() const { return steps_.size(); }
    bool ends_with(Step step) const { return !steps_.empty() && steps_.back() == step; }

    size_t count_below(Step step) const {
        const size_t bucket = step >> shift_;
        const Step* first = steps_.data();
        return std::lower_bound(first + start_of(bucket), first + start_of(bucket + 1), step) - first;
    }

    // In a loop of nothing but these, the cache misses of many steps overlap.
    void prefetch(Step step) const { __builtin_prefetch(steps_.data() + start_of(step >> shift_)); }

private:
    static constexpr size_t kStepsPerBucket = 8;

    size_t start_of(size_t bucket) const {
        return bucket < bucket_starts_.size() ? bucket_starts_[bucket] : steps_.size();
    }

    int shift_ = 63;
    std::vector<Step> steps_;
    std::vector<size_t> bucket_starts_;
};

}  // namespace memreel::store
