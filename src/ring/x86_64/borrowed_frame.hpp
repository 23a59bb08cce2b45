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

    uint64_t rax = 0, rbx = 0, rcx = 0, rdx = 0, rsi = 0, rdi = 0, rbp = 0;
    uint64_t r8 = 0, r9 = 0, r10 = 0, r11 = 0, r12 = 0, r13 = 0, r14 = 0, r15 = 0;
    uint64_t flags = 0;
    uint64_t rip = 0;
};

}  // namespace memreel::ring
