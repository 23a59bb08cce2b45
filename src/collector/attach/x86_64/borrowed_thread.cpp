#include "collector/attach/borrowed_thread.hpp"

#include <cpuid.h>
#include <linux/audit.h>

#include "collector/attach/target.hpp"
#include "ring/x86_64/borrowed_frame.hpp"

namespace memreel::collector {
namespace {

void set_registers(uint32_t thread, const user_regs_struct& registers) {
    if (ptrace(PTRACE_SETREGS, thread, nullptr, &registers) != 0) throw Error("it has ended");
}

bool has_xsave() {
    std::array<unsigned, 4> features{};
    return __get_cpuid(1, features.data(), &features[1], &features[2], &features[3]) != 0 &&
           (features[2] & bit_OSXSAVE) != 0;
}

}  // namespace

uint32_t audit_architecture() { return AUDIT_ARCH_X86_64; }

bool can_borrow(const Target& target, uint32_t thread) {
    const std::optional<ThreadRegisters> registers = ThreadRegisters::of(thread);
    return registers && (!target.has_shadow_stack || registers->system_call() >= 0);
}

BorrowedThread::BorrowedThread(uint32_t thread, const TargetMemory& memory, uint64_t code,
                               ring::Errand errand)
    : memory_(memory) {
    const ThreadRegisters registers = registers_of_stopped(thread);
    user_regs_struct r = registers.values();
    errand = errand_for(thread, registers, errand);
    const ring::BorrowedFrame frame{
        .errand = errand,
        .has_xsave = has_xsave(),
        .is_in_call = registers.system_call() >= 0,
        .restart_call = restart_call_of(registers),
        .rax = errand.restart != ring::Restart::kNever ? static_cast<uint64_t>(-EINTR) : r.rax,
        .rcx = r.rcx,
        .others = {r.rbx, r.rdx, r.rsi, r.rdi, r.rbp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15},
        .flags = r.eflags,
        .rip = r.rip};
    frame_ = r.rsp - kRedZoneBytes - sizeof frame;
    memory.put(frame_, frame);

    r.rsp = frame_;
    r.rip = code;
    r.orig_rax = UINT64_MAX;
    set_registers(thread, r);
    block_for_errand(thread, errand);
}

uint64_t BorrowedThread::address_of_resumption() const { return frame_ + offsetof(ring::BorrowedFrame, rip); }

void move_thread(uint32_t thread, uint64_t address) {
    user_regs_struct registers = registers_of_stopped(thread).values();
    registers.rip = address;
    set_registers(thread, registers);
}

}  // namespace memreel::collector
