#pragma once

#include "ring/errand.hpp"

namespace memreel::ring {

// What the collector puts on a borrowed thread's stack, right below the red zone. The errand's code begins
// with the stack pointer here, and ends by popping the registers.
struct BorrowedFrame {
    Errand errand;
    bool has_xsave = false;
    bool is_in_call = false;  // a system call, which has left rcx free
    uint32_t restart_call = 0;

    uint64_t rax = 0;
    uint64_t rcx = 0;
    // rbx, rdx, rsi, rdi, rbp, and r8 to r15.
    std::array<uint64_t, 13> others{};
    uint64_t flags = 0;
    uint64_t rip = 0;
};

}  // namespace memreel::ring
