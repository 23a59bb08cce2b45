#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace memreel::symbols {

// Finds which of many address ranges hold an address. The ranges may nest or overlap, and each has a value.
// Add them all, call sort(), and then look up.
template <class Value>
class RangeIndex {
public:
    struct Range {
        uint64_t begin;
        uint64_t end;
        uint64_t reach;  // the greatest end up to this range, which tells a search when to stop
        Value value;
    };

    void reserve(size_t count) { ranges_.reserve(count); }

    void add(uint64_t begin, uint64_t end, Value value) {
        if (begin < end) ranges_.push_back({begin, end, end, value});
    }

    void sort() {
        std::ranges::sort(ranges_, {}, &Range::begin);
        uint64_t reach = 0;
        for (Range& range : ranges_) range.reach = reach = std::max(reach, range.end);
    }

    // Visits the ranges that hold `address`, the latest start first.
    template <class Visitor>
    void for_each_at(uint64_t address, Visitor visit) const {
        auto range = std::ranges::upper_bound(ranges_, address, {}, &Range::begin);
        while (range != ranges_.begin() && (--range)->reach > address) {
            if (range->end > address) visit(*range);
        }
    }

    const std::vector<Range>& ranges() const { return ranges_; }

private:
    std::vector<Range> ranges_;
};

}  // namespace memreel::symbols
