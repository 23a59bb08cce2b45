#pragma once

#include <array>
#include <cstdint>

#include "recorder/arch/unwinding.hpp"
#include "ring/linked_allocators.hpp"

namespace memreel::recorder {

// All but x16 and x17, which no call keeps.
struct alignas(16) CallRegisters {
    std::array<uint64_t, ring::kRegisterArguments> arguments;  // x0 to x5
    std::array<uint64_t, 12> others;                           // x6 to x15, and x18
    std::array<std::array<uint64_t, 2>, 32> vectors;

    uint64_t result() const { return arguments[0]; }
};

// What the entry puts on the stack first.
struct PatchedFrame {
    uint64_t frame_pointer;
    uint64_t signed_return_address;
    const ring::PatchedFunction* function;  // the relay has passed it in x17
    uint64_t return_address;

    Caller caller() const { return {return_address, reinterpret_cast<uint64_t>(this + 1), frame_pointer}; }
};

}  // namespace memreel::recorder
