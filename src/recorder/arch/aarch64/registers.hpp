#pragma once

#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "recorder/attributes.hpp"

namespace memreel::recorder {

// DWARF's register numbers.
inline constexpr size_t kFramePointer = 29;  // x29
inline constexpr size_t kLinkRegister = 30;  // x30, in which a call leaves its return address
inline constexpr size_t kStackPointer = 31;
inline constexpr size_t kReturnAddress = 32;  // pc
inline constexpr size_t kRegisters = 33;

// By DWARF number. A register may be unknown.
using Registers = std::array<std::optional<uint64_t>, kRegisters>;

// Code that is built with -mbranch-protection signs its return address before it saves it, in the bits above
// the address. Taking the signature off needs no key, and changes no plain address, so walks do it to all.
MEMREEL_INLINE uint64_t strip_signature(uint64_t return_address) {
    register uint64_t link asm("x30") = return_address;
    // xpaclri, in the spelling that every assembler takes. Processors that do not sign ignore it.
    asm("hint #7" : "+r"(link));
    return link;
}

// Set in a stack pointer that a walk has only estimated. UnwindRule says when.
inline constexpr uint64_t kEstimated = 1;

// Of a register beyond those of Registers. Tables ask for the length of SVE's vectors, by which frames grow.
inline std::optional<uint64_t> read_special_register(uint64_t number) {
    constexpr uint64_t kVectorGranules = 46;
    if (number != kVectorGranules || (getauxval(AT_HWCAP) & HWCAP_SVE) == 0) return std::nullopt;
    register uint64_t granules asm("x0");
    // cntd x0. The length is the thread's, so all its frames have the same.
    asm volatile(".inst 0x04e0e3e0" : "=r"(granules));
    return uint64_t{granules};
}

// The registers that calls preserve, as the function that this is inlined into has them. The others are 0.
MEMREEL_INLINE Registers capture_registers() {
    std::array<uint64_t, kRegisters> values{};
    asm volatile(
        "stp x19, x20, [%0, #19*8]; stp x21, x22, [%0, #21*8]; stp x23, x24, [%0, #23*8]\n"
        "stp x25, x26, [%0, #25*8]; stp x27, x28, [%0, #27*8]; stp x29, x30, [%0, #29*8]\n"
        "mov x9, sp; adr x10, .; stp x9, x10, [%0, #31*8]"
        :
        : "r"(values.data())
        : "x9", "x10", "memory");
    Registers registers;
    std::ranges::copy(values, registers.begin());
    return registers;
}

// The registers of a function that is waiting for a call to return. They are enough to leave nearly
// every frame.
struct Caller {
    uint64_t pc;             // the return address
    uint64_t sp;             // as it will be after the return
    uint64_t bp;             // x29
    uint64_t signed_pc = 0;  // what a walk has found in the slot of `pc`

    // The caller of the function that this is inlined into. It makes that function keep a frame record.
    static MEMREEL_INLINE Caller here() {
        const auto* record = static_cast<const uint64_t*>(__builtin_frame_address(0));
#ifdef __clang__
        // Clang's __builtin_dwarf_cfa gives the frame record's address.
        const void* sp = __builtin_sponentry();
#else
        const void* sp = __builtin_dwarf_cfa();
#endif
        return {strip_signature(record[1]), reinterpret_cast<uint64_t>(sp), record[0]};
    }
};

}  // namespace memreel::recorder
