#pragma once

#include <algorithm>
#include <cstdint>

#include "recorder/arch/x86_64/registers.hpp"

namespace memreel::recorder {

class CallFrameTable;

// How to get from a frame to its caller, knowing only rsp and rbp: a row of .eh_frame, boiled down to 31
// bits. The CFA (canonical frame address) is the caller's rsp. Whatever the kind, the caller's pc = *(CFA -
// 8).
//
//   offset:20 | bp_offset:8 | kind:3        both offsets count 8-byte words
class UnwindRule {
public:
    enum class Kind : uint8_t {
        kUnknown,    // not in the cache
        kFromSp,     // CFA = rsp + offset       rbp' = bp_offset == 0 ? rbp : *(CFA - bp_offset)
        kFromBp,     // CFA = rbp + offset       rbp' = bp_offset == 0 ? rbp : *(CFA - bp_offset)
        kRealigned,  // CFA = *(rbp - offset)    rbp' = *rbp           gcc's frames that realign the stack
        kGuessed,    // CFA = rbp + 16           rbp' = *rbp           no table, but a frame pointer is likely
        kOutermost,  // there is no caller
        kNoInfo,     // the caller cannot be found
        kComplex,    // needs the whole row, and all the registers
    };
    static constexpr int kBits = 31;
    // The most slots that apply() reads.
    static constexpr size_t kMaxSlots = 3;

    UnwindRule() = default;
    explicit UnwindRule(Kind kind, uint32_t offset_words = 0, uint32_t bp_words = 0)
        : bits_(offset_words << 11 | bp_words << 3 | static_cast<uint32_t>(kind)) {}
    // For the row that the table has just found.
    static UnwindRule simplify(const CallFrameTable& table);
    static UnwindRule guessed() { return UnwindRule(Kind::kGuessed, 2, 2); }

    Kind kind() const { return static_cast<Kind>(bits_ & 7); }
    uint64_t offset() const { return uint64_t{bits_ >> 11} * 8; }
    uint64_t bp_offset() const { return bits_ & 0x7f8; }
    bool restores_bp() const { return bp_offset() != 0; }

    // Moves `at` to its caller, for the kinds up to kGuessed. `read(address, value)` loads a slot. If that
    // returns false, so does this, and `at` is unchanged.
    template <class Read>
    MEMREEL_INLINE bool apply(Caller& at, Read read) const {
        // Whether a frame saves rbp is hard to predict, so a mask stands in for a branch. A frame that does
        // not reads the return address twice.
        uint64_t saves_bp = -static_cast<uint64_t>(bp_offset() != 0);
        uint64_t cfa = (kind() == Kind::kFromSp ? at.sp : at.bp) + offset();
        uint64_t bp_slot = cfa - std::max<uint64_t>(bp_offset(), 8);
        if (kind() >= Kind::kRealigned) [[unlikely]] {
            if (kind() == Kind::kGuessed ? at.bp < at.sp : !read(at.bp - offset(), cfa)) return false;
            bp_slot = at.bp;
            saves_bp = UINT64_MAX;
        }
        uint64_t saved_bp = 0;
        uint64_t pc = 0;
        if (!read(bp_slot, saved_bp) || !read(cfa - 8, pc)) return false;
        at = {pc, cfa, at.bp ^ ((at.bp ^ saved_bp) & saves_bp)};
        return true;
    }

    // Lists the slots that led apply() from `at` to `outer`, with their values, at checks[count] and on. It
    // may scribble on the entry after them. The saved rbp is listed only if `needs_bp` says that the frames
    // further out depend on outer.bp; afterwards `needs_bp` says the same of at.bp.
    template <class Check>
    MEMREEL_INLINE void list_slots(const Caller& at, const Caller& outer, Check* checks, uint32_t& count,
                                   bool& needs_bp) const {
        const auto slot = [](uint64_t address) { return reinterpret_cast<const uint64_t*>(address); };
        checks[count++] = {slot(outer.sp - 8), outer.pc};
        if (kind() == Kind::kFromSp && !needs_bp) return;
        if (kind() == Kind::kRealigned) [[unlikely]] {
            checks[count++] = {slot(at.bp), outer.bp};
            checks[count++] = {slot(at.bp - offset()), outer.sp};
        }
        const bool saves_bp = bp_offset() != 0;
        checks[count] = {slot(outer.sp - bp_offset()), outer.bp};
        count += static_cast<uint32_t>(saves_bp & needs_bp);
        needs_bp = (kind() != Kind::kFromSp) | (needs_bp & !saves_bp);
    }

    // The CFA if the frame looks like one piece of one stack, or else 0. A function that has switched stacks
    // has its rsp on the new one and its rbp on the old. The two are then at least as far apart as the old
    // stack has room left, and no program can run with less than kMaxPlainBytes of that.
    uint64_t plain_cfa(const Caller& at) const {
        constexpr uint64_t kMaxPlainBytes = 2048;
        if (kind() == Kind::kFromSp) return at.sp + offset();
        const bool is_near = kind() == Kind::kFromBp && at.bp + offset() - at.sp <= kMaxPlainBytes;
        return is_near ? at.bp + offset() : 0;
    }

private:
    friend class RuleCache;

    uint32_t bits_;
};

}  // namespace memreel::recorder
