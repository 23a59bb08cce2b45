#pragma once

// What patching needs to know of x86-64 instructions. Capstone decodes them.

#include <cstdint>
#include <span>
#include <vector>

namespace memreel::collector::x86_64 {

struct Instruction {
    enum class Flow : uint8_t {
        kPlain,
        kPadding,  // a nop
        kSystemCall,
        kJump,
        kConditionalJump,
        kCountedJump,  // jrcxz and the loops, which have only a short form
        kComputedJump,
        kCall,
        kComputedCall,
        kBreakpoint,
        kImmovable,  // not known, or tied to its address in a way that is not handled
    };

    uint64_t address = 0;
    std::span<const uint8_t> bytes;
    Flow flow = Flow::kPlain;
    // Of a direct jump or call, or of an operand that is relative to the instruction pointer.
    uint64_t target = 0;
    uint8_t modrm_offset = 0;
    bool has_relative_operand = false;  // its displacement follows the ModRM byte

    uint64_t end() const { return address + bytes.size(); }
    bool is_direct_jump() const {
        return flow == Flow::kJump || flow == Flow::kConditionalJump || flow == Flow::kCountedJump;
    }
    bool is_call() const { return flow == Flow::kCall || flow == Flow::kComputedCall; }
    bool is_filler() const { return flow == Flow::kPadding || flow == Flow::kBreakpoint; }
};

// Covers all of `code`, which must outlive the result. A byte that begins no known instruction is one that is
// immovable.
std::vector<Instruction> decode(std::span<const uint8_t> code, uint64_t address);

}  // namespace memreel::collector::x86_64
