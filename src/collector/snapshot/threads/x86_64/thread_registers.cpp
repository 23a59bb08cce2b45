#include "collector/snapshot/threads/thread_registers.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <array>
#include <utility>

namespace memreel::collector {

std::optional<ThreadRegisters> ThreadRegisters::of(uint32_t thread) {
    ThreadRegisters registers(thread);
    if (ptrace(PTRACE_GETREGS, thread, nullptr, &registers.values_) != 0) return std::nullopt;
    registers.system_call_ = static_cast<int64_t>(registers.values_.orig_rax);
    registers.result_ = static_cast<int64_t>(registers.values_.rax);
    return registers;
}

uint64_t ThreadRegisters::instruction_pointer() const { return values_.rip; }

ThreadContext ThreadRegisters::context() const {
    const user_regs_struct& r = values_;
    ThreadContext context{.id = thread_,
                          .stack_pointer = r.rsp - kRedZoneBytes,
                          .thread_pointer = r.fs_base,
                          .registers = {r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
                                        r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.fs_base}};
    // A copy may have its only pointer to a block in a vector register. Across a call these hold nothing.
    if (system_call() < 0) {
        std::array<uint64_t, 512> vectors{};
        iovec buffer{vectors.data(), sizeof vectors};
        if (ptrace(PTRACE_GETREGSET, thread_, NT_X86_XSTATE, &buffer) == 0)
            context.registers.insert(context.registers.end(), vectors.begin(), vectors.end());
    }
    return context;
}

uint64_t ThreadRegisters::argument(size_t index) const {
    return std::array{values_.rdi, values_.rsi, values_.rdx, values_.r10, values_.r8, values_.r9}.at(index);
}

bool ThreadRegisters::restart_call() { return set_result(kRestartNoHandler), false; }

// The syscall instruction overwrites rcx and r11, so they are free to carry the finisher's arguments.
void ThreadRegisters::return_through(uint64_t address, uint64_t task) {
    values_.rcx = std::exchange(values_.rip, address);
    values_.r11 = std::exchange(values_.orig_rax, system_call_ = -1);
    set_result(static_cast<int64_t>(task));
}

void ThreadRegisters::set_result(int64_t result) {
    values_.rax = result_ = result;
    restore();
}

void ThreadRegisters::restore() const { ptrace(PTRACE_SETREGS, thread_, nullptr, &values_); }

StopWitness::StopWitness(uint32_t) {}

// A return from a handler shows as no system call.
bool StopWitness::confirms_call(uint32_t, const ThreadRegisters&) const { return true; }

}  // namespace memreel::collector
