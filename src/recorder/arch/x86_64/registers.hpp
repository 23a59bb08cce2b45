#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "recorder/attributes.hpp"

namespace memreel::recorder {

// DWARF's register numbers.
inline constexpr size_t kFramePointer = 6;  // rbp
inline constexpr size_t kStackPointer = 7;  // rsp
inline constexpr size_t kReturnAddress = 16;
inline constexpr size_t kRegisters = 17;

// By DWARF number. A register may be unknown.
using Registers = std::array<std::optional<uint64_t>, kRegisters>;

// Return addresses are not signed here.
constexpr uint64_t strip_signature(uint64_t return_address) { return return_address; }
// A walk always knows the stack pointer exactly.
inline constexpr uint64_t kEstimated = 0;
// Of a register beyond those of Registers, which no table asks for here.
inline std::optional<uint64_t> read_special_register(uint64_t /*number*/) { return std::nullopt; }

// The registers that calls preserve, as the function that this is inlined into has them. The others are 0.
MEMREEL_INLINE Registers capture_registers() {
    std::array<uint64_t, kRegisters> values{};
    asm volatile(
        "movq %%rbx, 3*8(%0); movq %%rbp, 6*8(%0); movq %%rsp, 7*8(%0); movq %%r12, 12*8(%0)\n"
        "movq %%r13, 13*8(%0); movq %%r14, 14*8(%0); movq %%r15, 15*8(%0)\n"
        "leaq 0(%%rip), %%rax; movq %%rax, 16*8(%0)"
        :
        : "D"(values.data())
        : "rax", "memory");
    Registers registers;
    std::ranges::copy(values, registers.begin());
    return registers;
}

// The registers of a function that is waiting for a call to return. They are enough to leave nearly
// every frame.
struct Caller {
    uint64_t pc;  // the return address
    uint64_t sp;  // as it will be after the return
    uint64_t bp;

    // The caller of the function that this is inlined into. It makes that function keep a frame pointer.
    static MEMREEL_INLINE Caller here() {
        const auto* frame = static_cast<const uint64_t*>(__builtin_frame_address(0));
        return {frame[1], reinterpret_cast<uint64_t>(frame + 2), frame[0]};
    }
};

}  // namespace memreel::recorder
