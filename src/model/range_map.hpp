#pragma once

#include <absl/container/btree_map.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace memreel::inline model {

// Addresses from `begin` up to, but not including, `end`.
struct Range {
    uint64_t begin = 0;
    uint64_t end = 0;

    static Range sized(uint64_t address, uint64_t size) {
        return {address, address + std::min(size, UINT64_MAX - address)};
    }
    uint64_t size() const { return end - begin; }
    bool empty() const { return end <= begin; }
    bool overlaps(Range other) const { return begin < other.end && other.begin < end; }
    Range clipped_to(Range other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
    bool operator==(const Range&) const = default;
};

// Maps disjoint address ranges to values. Adjacent ranges are not merged, even if their values are equal.
template <class Value>
class RangeMap {
public:
    struct Entry {
        Range range;
        Value value;
    };

    // Returns the entries that overlap `range`, unclipped and in address order.
    std::vector<Entry> overlapping(Range range) const {
        std::vector<Entry> found;
        if (range.empty()) return found;
        for (auto at = by_end_.upper_bound(range.begin); at != by_end_.end(); ++at) {
            if (at->second.range.begin >= range.end) break;
            found.push_back(at->second);
        }
        return found;
    }

    const Entry* containing(uint64_t address) const {
        const auto at = by_end_.upper_bound(address);
        return at != by_end_.end() && at->second.range.begin <= address ? &at->second : nullptr;
    }

    // Cuts `range` out, and returns whether any entry lost something.
    bool erase(Range range) {
        const std::vector<Entry> hit = overlapping(range);
        for (const Entry& entry : hit) {
            by_end_.erase(entry.range.end);
            insert({entry.range.begin, range.begin}, entry.value);
            insert({range.end, entry.range.end}, entry.value);
        }
        return !hit.empty();
    }

    void assign(Range range, const Value& value) {
        erase(range);
        insert(range, value);
    }

    std::vector<Entry> entries() const { return overlapping({0, UINT64_MAX}); }
    size_t size() const { return by_end_.size(); }

private:
    void insert(Range range, const Value& value) {
        if (!range.empty()) by_end_.emplace(range.end, Entry{range, value});
    }

    absl::btree_map<uint64_t, Entry> by_end_;
};

}  // namespace memreel::inline model
