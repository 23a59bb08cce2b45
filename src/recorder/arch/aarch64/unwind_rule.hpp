#pragma once

#include <cstdint>
#include <optional>

#include "recorder/arch/aarch64/registers.hpp"

namespace memreel::recorder {

class CallFrameTable;

// How to get from a frame to its caller, knowing only sp and x29: a row of .eh_frame, boiled down to 30 bits.
// The CFA (canonical frame address) is the caller's sp. It lies `offset` above the *base*, which is sp or
// x29.
//
// A function saves its return address where it likes, usually right above the caller's x29. The two words
// are then a *frame record*, to which x29 points. GCC puts that at the bottom of a frame, and Clang near the
// top:
//
//   GCC     sp | arguments | x29 x30 | other registers | variables .............. | CFA
//   Clang   sp | arguments | variables .............. | x29 x30 | other registers | CFA
//
// So however large a frame is, the return address is near one of its ends.
//
//   offset:17   in units of 16 bytes
//   place:8     of the return address, in words: above the base or, if negative, below the CFA
//   bp_gap:2    how many words below the return address x29 is saved; 0 if it is not
//   kind:3
//
// For the same reason a frame record does not tell the CFA. A frame without a table therefore yields only a
// low estimate of its caller's sp, which is marked with kEstimated. If the caller has a frame record too, x29
// tells where that is, and its table tells how far above sp.
class UnwindRule {
public:
    enum class Kind : uint8_t {
        kUnknown,    // not in the cache
        kFromSp,     // CFA = sp + offset
        kFromBp,     // CFA = x29 + offset
        kRecord,     // CFA is about x29 + offset     no table, but a frame record is certain
        kGuessed,    // the same                      no table, but a frame record is likely
        kOutermost,  // there is no caller
        kNoInfo,     // the caller cannot be found
        kComplex,    // needs the whole row, and all the registers
    };
    static constexpr int kBits = 30;
    // The most slots that apply() reads.
    static constexpr size_t kMaxSlots = 2;

    // In bytes from the base.
    struct Layout {
        int64_t cfa;
        int64_t return_address;
        std::optional<int64_t> saved_bp;
    };

    UnwindRule() = default;
    explicit UnwindRule(Kind kind) : bits_(static_cast<uint32_t>(kind)) {}
    // Nothing if the layout does not fit in a rule.
    static std::optional<UnwindRule> of(Kind kind, const Layout& layout);
    // For the row that the table has just found.
    static UnwindRule simplify(const CallFrameTable& table);
    // For a frame that ends with its record.
    static UnwindRule ending_with_record(Kind kind) { return *of(kind, {16, 8, 0}); }
    static UnwindRule guessed() { return ending_with_record(Kind::kGuessed); }

    Kind kind() const { return static_cast<Kind>(bits_ & 7); }
    uint64_t offset() const { return uint64_t{bits_ >> 13} * 16; }
    bool restores_bp() const { return bp_gap() != 0; }

    // Moves `at` to its caller, for the kinds up to kGuessed. `read(address, value)` loads a slot. If that
    // returns false, so does this, and `at` is unchanged.
    template <class Read>
    MEMREEL_INLINE bool apply(Caller& at, Read read) const {
        uint64_t base = kind() == Kind::kFromSp ? at.sp : at.bp;
        uint64_t estimated = 0;
        if (kind() >= Kind::kRecord) [[unlikely]] {
            if (kind() == Kind::kGuessed && at.bp < (at.sp & ~kEstimated)) return false;
            estimated = kEstimated;
        } else if ((base & kEstimated) != 0) [[unlikely]] {
            if (kind() == Kind::kFromBp) return false;
            base = correct_sp(at);
        }
        // A frame that does not save x29 reads the return address twice, which spares a branch.
        const uint64_t slot = base + return_address_offset();
        uint64_t saved_bp = 0;
        uint64_t pc = 0;
        if (!read(slot - bp_gap(), saved_bp) || !read(slot, pc)) return false;
        at = {strip_signature(pc), base + offset() + estimated, restores_bp() ? saved_bp : at.bp, pc};
        return true;
    }

    // Lists the slots that led apply() from `at` to `outer`, with their values, at checks[count] and on. It
    // may scribble on the entry after them. The saved x29 is listed only if `needs_bp` says that the frames
    // further out depend on outer.bp; afterwards `needs_bp` says the same of at.bp.
    template <class Check>
    MEMREEL_INLINE void list_slots(const Caller& at, const Caller& outer, Check* checks, uint32_t& count,
                                   bool& needs_bp) const {
        const uint64_t slot = (outer.sp & ~kEstimated) - offset() + return_address_offset();
        checks[count++] = {reinterpret_cast<const uint64_t*>(slot), outer.signed_pc};
        checks[count] = {reinterpret_cast<const uint64_t*>(slot - bp_gap()), outer.bp};
        count += static_cast<uint32_t>(restores_bp() & needs_bp);
        needs_bp = (kind() != Kind::kFromSp) | ((at.sp & kEstimated) != 0) | (needs_bp & !restores_bp());
    }

    // The CFA if the frame looks like one piece of one stack, or else 0. A function that has switched stacks
    // has its sp on the new one and its x29 on the old. The two are then at least as far apart as the old
    // stack has room left, and no program can run with less than kMaxPlainBytes of that.
    uint64_t plain_cfa(const Caller& at) const {
        constexpr uint64_t kMaxPlainBytes = 2048;
        if ((at.sp & kEstimated) != 0) return 0;
        if (kind() == Kind::kFromSp) return at.sp + offset();
        return kind() == Kind::kFromBp && at.bp - at.sp <= kMaxPlainBytes ? at.bp + offset() : 0;
    }

private:
    friend class RuleCache;

    uint64_t bp_gap() const { return bits_ & 0x18; }
    // From the base.
    MEMREEL_INLINE uint64_t return_address_offset() const {
        const int64_t place = static_cast<int8_t>(bits_ >> 5);
        return (place < 0 ? offset() : 0) + place * 8;
    }

    // A function may also save x29 to keep other values in it, and its table looks no different. So the
    // estimate stands unless x29 leads to a place a little above it.
    uint64_t correct_sp(const Caller& at) const {
        constexpr uint64_t kMaxFrameBytes = 1 << 20;
        const uint64_t estimate = at.sp - kEstimated;
        const uint64_t sp = at.bp + 8 - return_address_offset();
        return bp_gap() == 8 && sp % 16 == 0 && sp - estimate <= kMaxFrameBytes ? sp : estimate;
    }

    uint32_t bits_;
};

}  // namespace memreel::recorder
