// The Unwinder's path for stacks with a signal frame or another that needs more than rsp and rbp.

#include "recorder/session/session.hpp"
#include "recorder/unwind/dwarf_expression.hpp"
#include "recorder/unwind/unwinder.hpp"

namespace memreel::recorder {
namespace {

using ring::StackEnd;
using Saved = RegisterRule::Kind;

// The registers that calls preserve, as the function that this is inlined into has them.
MEMREEL_INLINE void capture(Registers& registers) {
    asm volatile(
        "movq %%rbx, 3*8(%0); movq %%rbp, 6*8(%0); movq %%rsp, 7*8(%0); movq %%r12, 12*8(%0)\n"
        "movq %%r13, 13*8(%0); movq %%r14, 14*8(%0); movq %%r15, 15*8(%0)\n"
        "leaq 0(%%rip), %%rax; movq %%rax, 16*8(%0)"
        :
        : "D"(registers.data())
        : "rax", "memory");
}

std::optional<uint64_t> recover(const RegisterRule& rule, uint64_t unchanged, uint64_t cfa,
                                const Registers& registers, StackMemory& memory) {
    std::optional<uint64_t> value;
    switch (rule.kind) {
        case Saved::kUnchanged:
        case Saved::kUndefined: return unchanged;
        case Saved::kInRegister:
            if (rule.source < kRegisters) value = registers[rule.source] + rule.offset;
            break;
        case Saved::kAtOffset:
        case Saved::kIsOffset: value = cfa + rule.offset; break;
        case Saved::kAtExpression:
        case Saved::kIsExpression: value = evaluate(rule.expression(), cfa, registers, memory); break;
    }
    const bool is_address = rule.kind == Saved::kAtOffset || rule.kind == Saved::kAtExpression;
    return value && is_address && !memory.read(*value, *value) ? std::nullopt : value;
}

bool move_to_caller(const CallFrameRow& rules, Registers& registers, StackMemory& memory) {
    const std::optional<uint64_t> cfa = recover(rules.cfa, 0, 0, registers, memory);
    if (!cfa || rules.registers[kReturnAddress].kind == Saved::kUnchanged) return false;
    Registers caller;
    for (size_t i = 0; i < kRegisters; ++i) {
        const auto value =
            recover(rules.registers[i], i == kRsp ? *cfa : registers[i], *cfa, registers, memory);
        if (!value && i == kReturnAddress) return false;
        caller[i] = value.value_or(0);
    }
    registers = caller;
    return true;
}

bool follow_frame_pointer(Registers& registers, StackMemory& memory) {
    const uint64_t frame = registers[kRbp];
    if (frame < std::exchange(registers[kRsp], frame + 16)) return false;
    return memory.read(frame, registers[kRbp]) && memory.read(frame + 8, registers[kReturnAddress]);
}

}  // namespace

// Only the recorder's own frames say where the caller's registers are, so it starts from here.
uint64_t Unwinder::walk_slowly(const Caller& caller, RingWriter& ring) {
    Registers registers{};
    capture(registers);
    uint64_t pc = registers[kReturnAddress];
    steps_[0] = {caller, UnwindRule(UnwindRule::Kind::kComplex)};
    size_t steps = 0;
    StackEnd end = StackEnd::kNoUnwindInfo;
    for (size_t walked = 0; walked < 2 * ring::kMaxFrames; ++walked) {
        if (steps == ring::kMaxFrames) {
            end = StackEnd::kTruncated;
            break;
        }
        if (steps != 0 || registers[kRsp] == caller.sp)
            steps_[steps++] = {{.pc = pc}, UnwindRule(UnwindRule::Kind::kComplex)};
        if (!session.modules.find_rules(pc, table_, ring)) {
            const UnwindRule::Kind kind = learn_rule(pc, ring).kind();
            if (kind == UnwindRule::Kind::kOutermost) end = StackEnd::kWhole;
            if (kind != UnwindRule::Kind::kGuessed || !follow_frame_pointer(registers, memory_)) break;
            pc = registers[kReturnAddress];
            continue;
        }
        const bool outermost = table_.rules().registers[kReturnAddress].kind == Saved::kUndefined;
        if (!outermost && !move_to_caller(table_.rules(), registers, memory_)) break;
        if (outermost || registers[kReturnAddress] == 0) {
            end = StackEnd::kWhole;
            break;
        }
        // An interrupted instruction is made to look like a call, whose return address is after its start.
        pc = registers[kReturnAddress] + (table_.is_signal_frame() ? 1 : 0);
    }
    return adopt_fresh(std::max<size_t>(steps, 1), end, false);
}

}  // namespace memreel::recorder
