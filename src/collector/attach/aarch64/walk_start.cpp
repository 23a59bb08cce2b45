#include "collector/attach/walk_start.hpp"

#include <elf.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "collector/attach/borrowed_thread.hpp"
#include "collector/patch/a64/instructions.hpp"
#include "collector/snapshot/threads/aarch64/stopped_call.hpp"

namespace memreel::collector {
namespace {

WalkStart walk_start_at(const user_regs_struct& values, uint64_t signature_bits) {
    WalkStart start{{std::begin(values.regs), std::end(values.regs)}, values.pc, signature_bits};
    start.registers[a64::kLinkRegister] &= ~signature_bits;
    start.registers.push_back(values.sp);
    return start;
}

}  // namespace

WalkStart WalkStart::of(uint32_t thread) {
    // For data, and for code. A processor that does not sign has no such set.
    std::array<uint64_t, 2> masks{};
    aarch64::get_register_set(thread, NT_ARM_PAC_MASK, masks.data(), sizeof masks);
    return walk_start_at(registers_of_stopped(thread).values(), masks[1]);
}

// The vDSO has no table for that frame. libdw would follow the frame pointer, and so miss the very function
// that was interrupted.
std::optional<WalkStart> WalkStart::behind_signal(Dwfl_Frame* frame, uint64_t frame_pc,
                                                  const TargetMemory& memory) const {
    constexpr uint32_t kSetCallNumber = 0xd2800008 | SYS_rt_sigreturn << 5;  // mov x8
    constexpr uint64_t kRegistersOffset = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
    // The thread may be between the two instructions.
    std::array<uint32_t, 3> code{};
    memory.read(frame_pc - a64::kInstructionBytes, code.data(), sizeof code);
    Dwarf_Word stack_pointer = 0;
    user_regs_struct saved{};
    if (std::ranges::search(code, std::array{kSetCallNumber, a64::kSystemCall}).empty() ||
        dwfl_frame_reg(frame, a64::kStackOrZero, &stack_pointer) != 0 ||
        memory.read(stack_pointer + kRegistersOffset, &saved, sizeof saved) != sizeof saved)
        return std::nullopt;
    return walk_start_at(saved, signature_bits);
}

}  // namespace memreel::collector
