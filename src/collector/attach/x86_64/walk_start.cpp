#include "collector/attach/walk_start.hpp"

#include "collector/attach/borrowed_thread.hpp"

namespace memreel::collector {

WalkStart WalkStart::of(uint32_t thread) {
    const user_regs_struct r = registers_of_stopped(thread).values();
    return {{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13,
             r.r14, r.r15, r.rip},
            r.rip};
}

// A handler returns to libc, which has a table for that frame.
std::optional<WalkStart> WalkStart::behind_signal(Dwfl_Frame*, uint64_t, const TargetMemory&) const {
    return std::nullopt;
}

}  // namespace memreel::collector
