#pragma once

// What patching and borrowing a thread need to know of A64, the instruction set of AArch64. This folder only
// computes, so it is built and tested on every processor.

#include <cstdint>
#include <functional>
#include <optional>

namespace memreel::collector::a64 {

inline constexpr uint64_t kInstructionBytes = 4;

// A linker may put code that overwrites x16 and x17 on the way of any call, so no compiler keeps a value in
// them across a call or a return.
inline constexpr uint32_t kFirstScratch = 16;
inline constexpr uint32_t kSecondScratch = 17;
inline constexpr uint32_t kLinkRegister = 30;
inline constexpr uint32_t kStackOrZero = 31;

inline constexpr uint32_t kSystemCall = 0xd4000001;  // svc 0

struct Instruction {
    enum class Kind : uint8_t {
        kPlain,  // does the same at any address
        kJump,
        kCall,
        kConditionalJump,  // b.cond, cbz and cbnz
        kBitJump,          // tbz and tbnz, which have a shorter distance
        kComputedJump,
        kComputedCall,
        kReturn,
        kAddress,      // adr and adrp
        kLiteralLoad,  // from a distance to the instruction
        kBreakpoint,
        kImmovable,  // not known, or tied to its address in a way that is not handled
    };

    uint64_t address = 0;
    uint32_t word = 0;
    Kind kind = Kind::kPlain;
    uint64_t target = 0;  // of one that holds a distance

    uint64_t end() const { return address + kInstructionBytes; }
    uint32_t bits(int first, int count) const { return word >> first & ((uint32_t{1} << count) - 1); }
    bool matches(uint32_t mask, uint32_t value) const { return (word & mask) == value; }

    // The fields that name registers, where an instruction has them. The first is also the one that is
    // stored or tested.
    uint32_t destination() const { return bits(0, 5); }
    uint32_t base() const { return bits(5, 5); }
    uint32_t second_source() const { return bits(16, 5); }

    // nop, bti, and those that sign or check a return address.
    bool is_hint() const { return matches(0xfffff01f, 0xd503201f); }
    bool is_load_or_store() const { return matches(0x0a000000, 0x08000000); }
};

Instruction decode(uint32_t word, uint64_t address);

// Nothing if the address cannot be read.
using ReadWord = std::function<std::optional<uint32_t>(uint64_t address)>;

// Whether the code from `pc` on is certain not to use the value that x17 has there. It follows every path up
// to a call or a return.
bool leaves_x17_unused(uint64_t pc, const ReadWord& read);

}  // namespace memreel::collector::a64
