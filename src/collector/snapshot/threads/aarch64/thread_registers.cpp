// Presents a stopped thread as x86-64's kernel does. stopped_call.hpp says what stands in the way.

#include "collector/snapshot/threads/thread_registers.hpp"

#include <absl/strings/str_split.h>
#include <elf.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <cstring>

#include "collector/patch/a64/instructions.hpp"
#include "collector/proc.hpp"
#include "collector/snapshot/threads/aarch64/stopped_call.hpp"
#include "collector/snapshot/threads/tracing.hpp"
#include "ring/aarch64/borrowed_frame.hpp"

namespace memreel::collector {
namespace {

bool is_kernel_restart(int64_t result) { return result >= kRestartBlock && result <= kRestartSys; }

// Whether the frame of a signal lies right below the stack pointer, and has these very registers.
bool has_frame_of_signal(uint32_t thread, const user_regs_struct& registers) {
    constexpr uint64_t kUsualFrameBytes = sizeof(siginfo_t) + sizeof(ucontext_t) + 16;
    const Descriptor memory = open_proc(thread, "mem");
    // The stack may be too small for the largest.
    for (const uint64_t size : {std::max(getauxval(AT_MINSIGSTKSZ), kUsualFrameBytes), kUsualFrameBytes}) {
        std::string below(size, '\0');
        if (pread(memory.get(), below.data(), size, static_cast<off_t>(registers.sp - size)) > 0)
            return memmem(below.data(), size, &registers, offsetof(user_regs_struct, pstate)) != nullptr;
    }
    return false;
}

}  // namespace

std::optional<ThreadRegisters> ThreadRegisters::of(uint32_t thread) {
    constexpr uint64_t kCallNumbers = 1024;
    ThreadRegisters registers(thread);
    const user_regs_struct& r = registers.values_;
    if (aarch64::get_register_set(thread, NT_PRSTATUS, &registers.values_, sizeof r) == 0)
        return std::nullopt;
    const uint64_t call = r.regs[aarch64::kCallNumberRegister];
    registers.result_ = static_cast<int64_t>(r.regs[0]);
    if (call >= kCallNumbers) return registers;
    if (aarch64::peek_instruction(thread, r.pc - a64::kInstructionBytes) == a64::kSystemCall) {
        // A BorrowedThread may have stepped it to the entry.
        if (r.regs[7] == 0 && aarch64::is_in_system_call_stop(thread)) registers.result_ = kRestartNoHandler;
    } else if (aarch64::restart_of_call(r) != 0 &&
               aarch64::peek_instruction(thread, r.pc) == a64::kSystemCall) {
        registers.result_ = aarch64::restart_of_call(r);
    } else {
        return registers;
    }
    registers.system_call_ = static_cast<int64_t>(call);
    return registers;
}

uint64_t ThreadRegisters::instruction_pointer() const { return values_.pc; }

ThreadContext ThreadRegisters::context() const {
    ThreadContext context{.id = thread_,
                          .stack_pointer = values_.sp - kRedZoneBytes,
                          .registers = {std::begin(values_.regs), std::end(values_.regs)}};
    aarch64::get_register_set(thread_, NT_ARM_TLS, &context.thread_pointer, sizeof context.thread_pointer);
    context.registers.insert(context.registers.end(), {values_.sp, context.thread_pointer});
    // Compilers keep pointers in these too, and across calls.
    std::array<uint64_t, 64> vectors{};
    if (aarch64::get_register_set(thread_, NT_PRFPREG, vectors.data(), sizeof vectors) != 0)
        context.registers.insert(context.registers.end(), vectors.begin(), vectors.end());
    return context;
}

uint64_t ThreadRegisters::argument(size_t index) const {
    if (index != 0 || is_kernel_restart(result_)) return values_.regs[index];
    return aarch64::read_first_argument(thread_).value_or(UINT64_MAX);
}

// The kernel has settled that the call is over, so the thread is rewound to its `svc`. At the entry of a new
// call it would be no better off: there even a signal that the program ignores would make the call fail.
bool ThreadRegisters::restart_call() {
    const std::optional<uint64_t> first =
        aarch64::fails_when_stopped(system_call_) ? aarch64::read_first_argument(thread_) : std::nullopt;
    if (!first) return false;
    values_.regs[0] = *first;
    values_.pc -= a64::kInstructionBytes;
    result_ = kRestartNoHandler;
    restore();
    return true;
}

void ThreadRegisters::return_through(uint64_t address, uint64_t task) {
    const std::optional<uint64_t> first = aarch64::read_first_argument(thread_);
    const uint64_t frame = values_.sp - ring::kFinisherFrameDistance;
    if (!first || !aarch64::can_jump_back(thread_, values_) ||
        ptrace(PTRACE_POKEDATA, thread_, frame, *first) != 0)
        return;
    values_.sp = frame;
    values_.regs[ring::BorrowedFrame::kResumeRegister] = values_.pc;
    aarch64::redirect(values_, address);
    system_call_ = -1;
    set_result(static_cast<int64_t>(task));
}

void ThreadRegisters::set_result(int64_t result) {
    values_.regs[0] = result_ = result;
    restore();
}

void ThreadRegisters::restore() const { aarch64::set_registers(thread_, values_); }

// No handler can begin unseen once the thread is traced. So it is enough to know that it is in none now.
StopWitness::StopWitness(uint32_t thread) {
    // NUMBER, six arguments, the stack pointer and pc. Outside a call there are fewer.
    constexpr size_t kStackPointerField = 7;
    const std::vector<std::string> fields = absl::StrSplit(read_all(open_proc(thread, "syscall")), ' ');
    if (fields.size() > kStackPointerField) {
        blocked_stack_pointer_ = std::strtoull(fields[kStackPointerField].c_str(), nullptr, 16);
    } else {
        signal_mask_ = signals_in(thread, "SigBlk");
    }
}

// A return from a handler unblocks its signal, and leaves its frame behind.
bool StopWitness::confirms_call(uint32_t thread, const ThreadRegisters& registers) const {
    if (is_kernel_restart(registers.result()) || registers.values().sp == blocked_stack_pointer_) return true;
    uint64_t mask = 0;
    ptrace(PTRACE_GETSIGMASK, thread, sizeof mask, &mask);
    return (signal_mask_ & ~mask) == 0 && !has_frame_of_signal(thread, registers.values());
}

}  // namespace memreel::collector
