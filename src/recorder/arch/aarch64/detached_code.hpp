#pragma once

#define MEMREEL_DETACHED(name) __attribute__((target("general-regs-only"), section(name)))

namespace memreel::recorder {

__attribute__((always_inline, target("general-regs-only"))) inline long call_kernel(
    long number, long first, const void* second = nullptr, long third = 0, long fourth = 0, long fifth = 0,
    long sixth = 0) {
    register long x8 asm("x8") = number;
    register long x0 asm("x0") = first;
    register const void* x1 asm("x1") = second;
    register long x2 asm("x2") = third;
    register long x3 asm("x3") = fourth;
    register long x4 asm("x4") = fifth;
    register long x5 asm("x5") = sixth;
    asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

}  // namespace memreel::recorder
