#include "recorder/unwind/rule_cache.hpp"

namespace memreel::recorder {

void RuleCache::add(uint64_t address, UnwindRule rule) {
    if (address >> (64 - UnwindRule::kBits + kSetBits) != 0) return;
    uint64_t entry = address >> kSetBits << UnwindRule::kBits | rule.bits_;
    for (std::atomic<uint64_t>& way : sets_[set_of(address)]) {
        entry = way.exchange(entry, std::memory_order_acq_rel);
        if (entry == 0) break;
    }
}

void RuleCache::clear() {
    for (auto& set : sets_) {
        for (std::atomic<uint64_t>& way : set) {
            // Reading first leaves untouched pages untouched.
            if (way.load(std::memory_order_relaxed) != 0) way.store(0, std::memory_order_relaxed);
        }
    }
}

}  // namespace memreel::recorder
