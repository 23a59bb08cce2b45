#pragma once

// The registers of a call of a patched function.
//
// The hook keeps all of them, not only those that the ABI has a callee preserve. A compiler that sees both a
// function and its caller leaves values in any register that the function does not use, and may skip aligning
// the stack.

#include <array>
#include <cstdint>

#include "recorder/arch/x86_64/registers.hpp"
#include "ring/linked_allocators.hpp"

namespace memreel::recorder {

struct alignas(16) CallRegisters {
    std::array<uint64_t, ring::kRegisterArguments> arguments;  // rdi, rsi, rdx, rcx, r8, r9
    uint64_t result;                                           // rax
    std::array<uint64_t, 3> others;                            // r10, r11
    // The recorder has no AVX instructions, and so leaves the upper parts alone.
    std::array<std::array<uint64_t, 2>, 16> vectors;
};

// What lies on the stack above them.
struct PatchedFrame {
    uint64_t frame_pointer;
    const ring::PatchedFunction* function;  // the relay has pushed it
    uint64_t return_address;

    Caller caller() const { return {return_address, reinterpret_cast<uint64_t>(this + 1), frame_pointer}; }
};

using StackArguments = std::array<uint64_t, ring::kStackArgumentWords>;

extern "C" {

// Where every relay leads. It calls memreel_serve_patched. If that returns true, the call goes on to the
// original function, as if there were no hook. Otherwise it returns to the program with those registers.
MEMREEL_HIDDEN void memreel_patched_entry();
MEMREEL_HIDDEN bool memreel_serve_patched(CallRegisters& registers, const PatchedFrame& frame);

// Calls `original` with these registers, and stores them back. `stack_arguments` may be null. If an exception
// passes, memreel_leave_patched is called.
MEMREEL_HIDDEN void memreel_call_patched(CallRegisters& registers, uint64_t original,
                                         const StackArguments* stack_arguments);
MEMREEL_HIDDEN void memreel_leave_patched();
}

}  // namespace memreel::recorder
