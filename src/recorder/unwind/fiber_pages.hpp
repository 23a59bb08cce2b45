#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

namespace memreel::recorder {

// What all threads have found out about the stacks of fibers: a cache of facts, each named by a hash.
// Unwinder::follow_fiber says which. Nothing is published through it, so no access needs an order. Zeroed is
// empty.
class FiberPages {
public:
    // Counts the program's calls that may have made memory unreadable. It goes into every hash, so each such
    // call voids all facts.
    std::atomic<uint64_t> unmappings;

    bool has(uint64_t fact) const {
        return std::ranges::any_of(sets_[fact % kSets], [&](const std::atomic<uint32_t>& way) {
            return way.load(std::memory_order_relaxed) == tag_of(fact);
        });
    }

    // The oldest fact of its set makes way.
    void add(uint64_t fact) {
        if (has(fact)) return;
        uint32_t tag = tag_of(fact);
        for (std::atomic<uint32_t>& way : sets_[fact % kSets])
            tag = way.exchange(tag, std::memory_order_relaxed);
    }

private:
    static constexpr size_t kSets = 4096;

    static uint32_t tag_of(uint64_t fact) { return static_cast<uint32_t>(fact >> 32) | 1; }

    std::array<std::array<std::atomic<uint32_t>, 4>, kSets> sets_;
};

}  // namespace memreel::recorder
