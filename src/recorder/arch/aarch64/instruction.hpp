#pragma once

#include <cstdint>
#include <optional>

#include "recorder/arch/aarch64/registers.hpp"

namespace memreel::recorder {

// As much of an A64 instruction as it takes to follow a prologue or an epilogue.
class Instruction {
public:
    static constexpr uint64_t kBytes = 4;
    static constexpr uint32_t kNoRegister = 32;

    // A load or store of one register or a pair, at sp plus a constant.
    struct StackAccess {
        bool is_load;
        // kNoRegister unless they are general registers of 64 bits.
        uint32_t first;
        uint32_t second;
        int64_t offset;     // from sp as it was before
        int64_t sp_change;  // what it adds to sp
    };

    Instruction() = default;
    constexpr explicit Instruction(uint32_t bits) : bits_(bits) {}

    // In bytes from this instruction, if it is `bl` or `b` respectively.
    std::optional<int64_t> call_distance() const { return branch_distance(0x94000000); }
    std::optional<int64_t> jump_distance() const { return branch_distance(0x14000000); }
    // These three include the forms that authenticate their target.
    bool is_call() const { return call_distance() || matches(0xfefff000, 0xd63f0000); }
    bool is_indirect_jump() const { return matches(0xfefff000, 0xd61f0000); }
    bool is_return() const { return bits_ == 0xd65f03c0 || matches(0xfffffbff, 0xd65f0bff); }
    // Through x16 or x17, which is how the PLT and other tail calls leave.
    bool is_tail_call() const { return matches(0xffffffdf, 0xd61f0200); }
    // `brk`, or the zeros between functions.
    bool is_trap() const { return matches(0xffe0001f, 0xd4200000) || bits_ >> 16 == 0; }

    // The constant in `add target, sp, #n` or, negated, in `sub`.
    std::optional<int64_t> offset_from_sp(uint32_t target) const {
        if (!matches(0xbf8003ff, 0x91000000 | kStackPointer << 5 | target)) return std::nullopt;
        const int64_t amount = int64_t{field(10, 12)} << 12 * field(22, 1);
        return field(30, 1) != 0 ? -amount : amount;
    }

    std::optional<StackAccess> stack_access() const {
        if (field(5, 5) != kStackPointer) return std::nullopt;
        const bool is_vector = field(26, 1) != 0;
        const bool is_load = field(22, 1) != 0;
        // The two bits of an index are 1 to change sp after the access, and 3 to change it before.
        const auto access = [&](uint32_t first, uint32_t second, int64_t offset, uint32_t index) {
            return StackAccess{is_load, first, second, index == 1 ? 0 : offset, index % 2 == 1 ? offset : 0};
        };
        if (matches(0x3a000000, 0x28000000)) {
            const int64_t offset = signed_field(15, 7) * (4 << (is_vector ? field(30, 2) : field(31, 1)));
            const bool is_general = !is_vector && field(30, 2) == 2;
            return access(is_general ? field(0, 5) : kNoRegister, is_general ? field(10, 5) : kNoRegister,
                          offset, field(23, 2));
        }
        const uint32_t first =
            !is_vector && field(30, 2) == 3 && field(23, 1) == 0 ? field(0, 5) : kNoRegister;
        if (matches(0x3b200000, 0x38000000))
            return access(first, kNoRegister, signed_field(12, 9), field(10, 2));
        if (matches(0x3b000000, 0x39000000)) return access(first, kNoRegister, int64_t{field(10, 12)} * 8, 0);
        return std::nullopt;
    }

    // For any other instruction: whether it may change sp, x29 or x30. It errs towards yes.
    bool may_change_frame() const {
        const bool is_branch_or_system = matches(0x1c000000, 0x14000000);
        if (is_branch_or_system)
            return matches(0xfff00000, 0xd5300000) && is_frame_register(field(0, 5));  // mrs
        if (matches(0x0a000000, 0x08000000))                                           // loads and stores
            return is_frame_register(field(0, 5)) ||
                   (matches(0x3a000000, 0x28000000) && is_frame_register(field(10, 5)));
        // To a comparison, register 31 is no register at all.
        const bool only_sets_flags = matches(0x3f80001f, 0x3100001f) || matches(0x3f00001f, 0x2b00001f) ||
                                     matches(0x7f80001f, 0x7200001f) || matches(0x7f00001f, 0x6a00001f);
        return field(0, 5) >= kFramePointer && !only_sets_flags;
    }

private:
    static bool is_frame_register(uint32_t number) {
        return number == kFramePointer || number == kLinkRegister;
    }

    bool matches(uint32_t mask, uint32_t value) const { return (bits_ & mask) == value; }
    uint32_t field(int low, int bits) const { return bits_ >> low & ((1U << bits) - 1); }
    int64_t signed_field(int low, int bits) const {
        return static_cast<int32_t>(bits_ << (32 - low - bits)) >> (32 - bits);
    }
    std::optional<int64_t> branch_distance(uint32_t operation) const {
        return matches(0xfc000000, operation) ? std::optional(signed_field(0, 26) * 4) : std::nullopt;
    }

    uint32_t bits_;
};

}  // namespace memreel::recorder
