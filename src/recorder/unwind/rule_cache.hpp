#pragma once

#include <array>
#include <atomic>

#include "recorder/arch/unwinding.hpp"

namespace memreel::recorder {

// Rules by return address, for all threads: a set-associative cache whose entry, a tag and a rule, is one
// word, so that it needs no lock. Zeroed is empty.
class RuleCache {
public:
    // kUnknown if it is not here.
    MEMREEL_INLINE UnwindRule find(uint64_t address) const {
        UnwindRule rule{};
        for (const std::atomic<uint64_t>& way : sets_[set_of(address)]) {
            const uint64_t entry = way.load(std::memory_order_acquire);
            if (entry >> UnwindRule::kBits == address >> kSetBits) [[likely]] {
                rule.bits_ = entry & ((1U << UnwindRule::kBits) - 1);
                break;
            }
        }
        return rule;
    }

    // Its release pairs with find(): whoever finds the rule also sees that its module was announced.
    void add(uint64_t address, UnwindRule rule);
    void clear();

private:
    // With the bits of a usual address, 47 or 48, the tag fills the rest of the entry exactly. The rules of
    // code at higher addresses are not cached.
    static constexpr int kSetBits = 14;

    static size_t set_of(uint64_t address) { return (address ^ address >> kSetBits) & ((1 << kSetBits) - 1); }

    std::array<std::array<std::atomic<uint64_t>, 4>, 1 << kSetBits> sets_;
};

}  // namespace memreel::recorder
