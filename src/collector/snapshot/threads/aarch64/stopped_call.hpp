#pragma once

// The system call of a thread that ptrace has stopped on AArch64. The kernel tells less of it than on x86-64,
// because before a signal or a tracer stops the thread, it has already
//
// - forgotten that there was a call: NT_ARM_SYSTEM_CALL is -1. The `svc` next to pc and x8 must tell;
// - rewound a call that is to be restarted: pc is at the `svc`, and x0 is the first argument again. How it is
//   to be restarted stays in a local variable, and counts only if pc is still there after the stop;
// - overwritten the first argument of any other call with its result.
//
// The stops of PTRACE_SYSCALL come earlier and hide none of that, but a thread must have stopped before a
// tracer can ask for them. In those, x7 reads as 0 at the call's entry and 1 at its exit, and cannot be
// written.

#include <sys/user.h>

#include <cstdint>
#include <optional>

namespace memreel::collector::aarch64 {

inline constexpr size_t kCallNumberRegister = 8;

// These return the number of bytes, or 0 on failure.
size_t get_register_set(uint32_t thread, int type, void* out, size_t size);
size_t set_register_set(uint32_t thread, int type, const void* bytes, size_t size);
bool set_registers(uint32_t thread, const user_regs_struct& registers);
// Also forgets that a landing pad is due, as it is right after an indirect branch.
void redirect(user_regs_struct& registers, uint64_t address);

std::optional<uint32_t> peek_instruction(uint32_t thread, uint64_t address);
bool is_in_system_call_stop(uint32_t thread);
bool has_guarded_control_stack(uint32_t thread);
// Whether code that is run in its place can jump back: it can push, and x17 is free for the jump.
bool can_jump_back(uint32_t thread, const user_regs_struct& registers);

// The KernelRestart with which the call in these registers is interrupted, or 0 if it never waits.
int64_t restart_of_call(const user_regs_struct& registers);
// Whether the call may fail with EINTR although no handler has run.
bool fails_when_stopped(uint64_t call);
// Of the thread's last system call.
std::optional<uint64_t> read_first_argument(uint32_t thread);

// Lets the thread go on to the next entry or exit of a system call. False if it does not get there, because
// it has stopped for a signal that has a handler, for many others, or for job control.
bool step_to_system_call_stop(uint32_t thread);
// If the thread has stopped for a signal, gives it that, and has it stop again before it runs any code. A
// signal that it blocks by now becomes pending again.
void pass_on_signal(uint32_t thread);
// The signal that the thread has stopped for, if that has a handler, and else 0.
int handled_signal_of(uint32_t thread);

}  // namespace memreel::collector::aarch64
