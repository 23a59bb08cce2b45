#pragma once

// Decodes an instruction just far enough to know its length, where it leads, and what it does to rsp and rbp.

#include <cstdint>
#include <span>

namespace memreel::recorder {

struct StackEffect {
    enum class Kind : uint8_t {
        kNone,
        kAddToSp,   // rsp += amount
        kLoseSp,    // rsp gets a value that depends on data
        kSpFromBp,  // rsp = rbp + amount
        kBpFromSp,  // rbp = rsp
        kPushBp,
        kPopBp,
        kLeave,  // rsp = rbp, and then as kPopBp
        kSystemCall,
        // The rest may lead elsewhere than to the next instruction.
        kCall,
        kBranch,  // to the next instruction + amount, or not
        kJump,    // to the next instruction + amount
        kIndirectJump,
        kReturn,
        kTrap,  // also for bytes that are no instruction
    };

    Kind kind = Kind::kTrap;
    uint8_t length = 0;
    int32_t amount = 0;
};

// `code` begins with the instruction.
StackEffect decode_stack_effect(std::span<const uint8_t> code);

}  // namespace memreel::recorder
