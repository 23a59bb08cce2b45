#pragma once

// How the hook of a patched function is entered, and calls the original.
//
// A compiler that sees both a function and its caller leaves values in any register that the function does
// not use, and may skip aligning the stack. So unless a function is known to be called by the ABI, its hook
// keeps all registers, in CallRegisters.

#if defined(__x86_64__)
#include "recorder/arch/x86_64/patched_call.hpp"
#elif defined(__aarch64__)
#include "recorder/arch/aarch64/patched_call.hpp"
#else
#error "The recorder does not know this processor."
#endif

namespace memreel::recorder {

using StackArguments = std::array<uint64_t, ring::kStackArgumentWords>;

// The two registers in which a function may return integers.
struct ResultPair {
    uint64_t first;
    uint64_t second;
};
using HookByAbi = ResultPair(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, const PatchedFrame&);

extern "C" {

// The entry of the first ring::Route. If an exception passes a hook, memreel_leave_patched is called.
MEMREEL_HIDDEN void memreel_patched_entry();
MEMREEL_HIDDEN void memreel_leave_patched();

// What the entries call, by Route.
MEMREEL_HIDDEN HookByAbi memreel_serve_allocation, memreel_serve_free, memreel_serve_by_abi;
// If this returns true, the call goes on to the original function, as if there were no hook. Otherwise it
// returns to the program with those registers.
MEMREEL_HIDDEN bool memreel_serve_patched(CallRegisters& registers, const PatchedFrame& frame);

// Calls `original` with these registers, and stores them back. `stack_arguments` may be null.
MEMREEL_HIDDEN void memreel_call_patched(CallRegisters& registers, uint64_t original,
                                         const StackArguments* stack_arguments);
}

}  // namespace memreel::recorder
