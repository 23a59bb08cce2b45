#pragma once

#include <array>
#include <atomic>

#include "recorder/system.hpp"
#include "recorder/unwind/eh_frame.hpp"

namespace memreel::recorder {

// How to leave an ordinary frame, knowing only rsp and rbp. The return address is just below the CFA.
//
//   offset:20 | rbp slot:8 | kind:3        both count 8-byte words; the slot is below the CFA, 0 if none
class UnwindRule {
public:
    enum class Kind : uint8_t {
        kUnknown,
        kFromSp,     // CFA = rsp + offset
        kFromBp,     // CFA = rbp + offset
        kRealigned,  // CFA = *(rbp - offset), and the caller's rbp is *rbp: gcc's realigned frames
        kGuessed,    // as kFromBp, for code that is only trusted to keep a frame pointer
        kOutermost,
        kNoInfo,
        kComplex,  // needs all the registers
    };
    static constexpr int kBits = 31;

    UnwindRule() = default;
    explicit UnwindRule(Kind kind, uint32_t offset_words = 0, uint32_t bp_words = 0)
        : bits_(offset_words << 11 | bp_words << 3 | static_cast<uint32_t>(kind)) {}
    static UnwindRule simplify(const CallFrameTable& table);

    Kind kind() const { return static_cast<Kind>(bits_ & 7); }
    uint64_t offset() const { return uint64_t{bits_ >> 11} * 8; }
    uint64_t bp_offset() const { return bits_ & 0x7f8; }

private:
    friend class RuleCache;

    uint32_t bits_;
};

// Rules by return address, for all threads. An entry is one word, so it needs no lock. Zeroed is empty.
class RuleCache {
public:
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
    // With the 47 bits of a user address, the tag fills the rest of the entry exactly.
    static constexpr int kSetBits = 14;

    static size_t set_of(uint64_t address) { return (address ^ address >> kSetBits) & ((1 << kSetBits) - 1); }

    std::array<std::array<std::atomic<uint64_t>, 4>, 1 << kSetBits> sets_;
};

}  // namespace memreel::recorder
