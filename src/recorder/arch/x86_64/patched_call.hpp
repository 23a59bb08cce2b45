#pragma once

#include <array>
#include <cstdint>

#include "recorder/arch/x86_64/registers.hpp"
#include "ring/linked_allocators.hpp"

namespace memreel::recorder {

struct alignas(16) CallRegisters {
    std::array<uint64_t, ring::kRegisterArguments> arguments;  // rdi, rsi, rdx, rcx, r8, r9
    std::array<uint64_t, 4> others;                            // rax, r10, r11
    // The recorder has no AVX instructions, and so leaves the upper parts alone.
    std::array<std::array<uint64_t, 2>, 16> vectors;

    uint64_t result() const { return others[0]; }
};

// What lies on the stack above them.
struct PatchedFrame {
    uint64_t frame_pointer;
    const ring::PatchedFunction* function;  // the relay has pushed it
    uint64_t return_address;

    Caller caller() const { return {return_address, reinterpret_cast<uint64_t>(this + 1), frame_pointer}; }
};

}  // namespace memreel::recorder
