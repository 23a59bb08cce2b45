// The Unwinder's path for stacks with a signal frame, or another whose rule is kComplex. It interprets each
// frame's row with all the registers, and caches nothing.

#include <algorithm>

#include "recorder/unwind/dwarf_expression.hpp"
#include "recorder/unwind/unwinder.hpp"

namespace memreel::recorder {
namespace {

using ring::StackEnd;
using Saved = RegisterRule::Kind;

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

bool move_to_caller(const CallFrameRow& row, Registers& registers, StackMemory& memory) {
    const std::optional<uint64_t> cfa = recover(row.cfa, 0, 0, registers, memory);
    if (!cfa || row.registers[kReturnAddress].kind == Saved::kUnchanged) return false;
    Registers caller;
    for (size_t i = 0; i < kRegisters; ++i) {
        const auto value =
            recover(row.registers[i], i == kStackPointer ? *cfa : registers[i], *cfa, registers, memory);
        if (!value && i == kReturnAddress) return false;
        caller[i] = value.value_or(0);
    }
    registers = caller;
    return true;
}

bool follow_frame_pointer(Registers& registers, StackMemory& memory) {
    Caller at{.sp = registers[kStackPointer], .bp = registers[kFramePointer]};
    const auto read = [&](uint64_t address, uint64_t& value) { return memory.read(address, value); };
    if (!UnwindRule::guessed().apply(at, read)) return false;
    registers[kReturnAddress] = at.pc;
    registers[kStackPointer] = at.sp;
    registers[kFramePointer] = at.bp;
    return true;
}

}  // namespace

// Only the recorder's own frames say where the caller's registers are, so it starts from here.
uint64_t Unwinder::walk_slowly(const Caller& caller) {
    Registers registers{};
    capture_registers(registers);
    memory_.begin_walk(registers[kStackPointer] + 8);
    uint64_t pc = registers[kReturnAddress];
    steps_[0] = {caller, UnwindRule(UnwindRule::Kind::kComplex)};
    size_t steps = 0;
    StackEnd end = StackEnd::kNoUnwindInfo;
    for (size_t walked = 0; walked < 2 * kMaxCapacity; ++walked) {
        if (steps == capacity_) {
            end = StackEnd::kTruncated;
            break;
        }
        if (steps != 0 || registers[kStackPointer] == caller.sp)
            steps_[steps++] = {{.pc = pc, .sp = registers[kStackPointer]},
                               UnwindRule(UnwindRule::Kind::kComplex)};
        if (!sources_.find_row(sources_.context, pc, table_)) {
            const UnwindRule::Kind kind = learn_rule(pc).kind();
            if (kind == UnwindRule::Kind::kOutermost) end = StackEnd::kWhole;
            if (kind != UnwindRule::Kind::kGuessed || !follow_frame_pointer(registers, memory_)) break;
            pc = registers[kReturnAddress];
            continue;
        }
        const bool outermost = table_.row().registers[kReturnAddress].kind == Saved::kUndefined;
        if (!outermost && !move_to_caller(table_.row(), registers, memory_)) break;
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
