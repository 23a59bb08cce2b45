#pragma once

#define MEMREEL_DETACHED(name) __attribute__((target("general-regs-only"), section(name)))

namespace memreel::recorder {

__attribute__((always_inline, target("general-regs-only"))) inline long call_kernel(
    long number, long first, const void* second = nullptr, long third = 0, long fourth = 0, long fifth = 0,
    long sixth = 0) {
    register long r10 asm("r10") = fourth;
    register long r8 asm("r8") = fifth;
    register long r9 asm("r9") = sixth;
    asm volatile("syscall"
                 : "+a"(number)
                 : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                 : "rcx", "r11", "memory");
    return number;
}

}  // namespace memreel::recorder
