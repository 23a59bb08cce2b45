#include "collector/attach/borrowed_thread.hpp"

#include <elf.h>
#include <linux/audit.h>
#include <sys/syscall.h>

#include <algorithm>

#include "collector/attach/target.hpp"
#include "collector/patch/a64/instructions.hpp"
#include "collector/snapshot/threads/aarch64/stopped_call.hpp"
#include "ring/aarch64/borrowed_frame.hpp"

namespace memreel::collector {
namespace {

using ring::BorrowedFrame;

static_assert(sizeof(BorrowedFrame) + kRedZoneBytes <= BorrowedFrame::kDistance);

// How the register sets of SVE and SME begin.
struct ScalableHeader {
    uint32_t size = 0;
    uint32_t max_size = 0;
    uint16_t vector_bytes = 0;
    uint16_t max_vector_bytes = 0;
    uint16_t flags = 0;
    uint16_t reserved = 0;

    bool has_scalable_registers() const { return (flags & 1) != 0; }
};

// All zeros if the processor lacks the set.
ScalableHeader header_of(uint32_t thread, int type) {
    ScalableHeader header;
    aarch64::get_register_set(thread, type, &header, sizeof header);
    return header;
}

// The errand does not keep its state.
bool is_using_sme(uint32_t thread) {
    constexpr int kStreamingSet = 0x40b;  // NT_ARM_SSVE
    constexpr int kMatrixSet = 0x40c;     // NT_ARM_ZA
    return header_of(thread, kStreamingSet).has_scalable_registers() ||
           header_of(thread, kMatrixSet).size > sizeof(ScalableHeader);
}

// Returns the vector registers as they go on the stack, and fills in the rest of their state.
std::string read_vectors(uint32_t thread, BorrowedFrame& frame) {
    user_fpsimd_struct floats{};
    if (aarch64::get_register_set(thread, NT_PRFPREG, &floats, sizeof floats) == 0)
        throw Error("it has ended");
    frame.float_status = floats.fpsr;
    frame.float_control = floats.fpcr;
    const ScalableHeader header = header_of(thread, NT_ARM_SVE);
    if (!header.has_scalable_registers())
        return {reinterpret_cast<const char*>(floats.vregs), sizeof floats.vregs};
    frame.has_sve = 1;
    std::string set(header.size, '\0');
    if (aarch64::get_register_set(thread, NT_ARM_SVE, set.data(), set.size()) == 0)
        throw Error("it has ended");
    return set.substr(sizeof header);
}

// A thread at the `svc` of a sleep has nearly always been interrupted in it, but may be just about to begin
// it. Only in the first case does restart_syscall know of this sleep. So this has the thread enter the call,
// and interrupts it for certain.
void interrupt_sleep_anew(uint32_t thread) {
    if (!aarch64::step_to_system_call_stop(thread)) return;
    ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
    aarch64::step_to_system_call_stop(thread);
}

}  // namespace

uint32_t audit_architecture() { return AUDIT_ARCH_AARCH64; }

bool can_borrow(const Target& target, uint32_t thread) {
    const std::optional<ThreadRegisters> registers = ThreadRegisters::of(thread);
    if (!registers) return false;
    if (aarch64::has_guarded_control_stack(thread))
        throw Error("it has a guarded control stack, which lets no borrowed thread return to the program");
    // Generated code and the loader's assembly may keep a value in x17 across a call or a return.
    const Range here = Range::sized(registers->instruction_pointer(), 1);
    const auto has_code = [&](const TargetModules::Module& module) { return module.range.overlaps(here); };
    return std::ranges::any_of(target.modules.all(), has_code) && !target.loader.overlaps(here) &&
           !is_using_sme(thread) && aarch64::can_jump_back(thread, registers->values());
}

BorrowedThread::BorrowedThread(uint32_t thread, const TargetMemory& memory, uint64_t code,
                               ring::Errand errand)
    : memory_(memory) {
    const ThreadRegisters first = registers_of_stopped(thread);
    if (first.result() == kRestartBlock && first.system_call() >= 0 &&
        first.system_call() != SYS_restart_syscall)
        interrupt_sleep_anew(thread);
    const ThreadRegisters registers = registers_of_stopped(thread);
    user_regs_struct r = registers.values();
    const bool is_in_call_stop = aarch64::is_in_system_call_stop(thread);
    BorrowedFrame frame{.flags = r.pstate,
                        .restart_call = restart_call_of(registers),
                        .errand = errand_for(thread, registers, errand)};
    std::ranges::copy(r.regs, frame.registers.begin());
    const bool waits = frame.errand.restart != ring::Restart::kNever;
    const bool is_rewound = waits && !is_in_call_stop;
    frame.registers[BorrowedFrame::kResumeRegister] = r.pc + (is_rewound ? a64::kInstructionBytes : 0);
    const std::string vectors = read_vectors(thread, frame);

    frame_ = r.sp - BorrowedFrame::kDistance;
    r.regs[19] = frame_;
    r.sp = (frame_ - vectors.size()) & -uint64_t{16};
    memory.put(frame_, frame);
    memory.write(r.sp, vectors.data(), vectors.size());
    // From an entry stop the thread still makes its call. With this for a descriptor or an address, that
    // fails at once. To cancel the call instead would take two writes, and memreel may be killed between
    // them.
    r.regs[0] = UINT64_MAX;
    aarch64::redirect(r, code);
    if (!aarch64::set_registers(thread, r)) throw Error("it has ended");
    block_for_errand(thread, frame.errand);
    // One may have come during the steps above.
    aarch64::pass_on_signal(thread);
}

uint64_t BorrowedThread::address_of_resumption() const {
    return frame_ + BorrowedFrame::kResumeRegister * sizeof(uint64_t);
}

void move_thread(uint32_t thread, uint64_t address) {
    user_regs_struct registers = registers_of_stopped(thread).values();
    aarch64::redirect(registers, address);
    if (!aarch64::set_registers(thread, registers)) throw Error("it has ended");
}

}  // namespace memreel::collector
