// The Unwinder's paths for frames whose rule is kComplex, such as those of signal handlers. They interpret a
// frame's whole row, and cache nothing.

#include <algorithm>

#include "recorder/unwind/dwarf_expression.hpp"
#include "recorder/unwind/unwinder.hpp"

namespace memreel::recorder {
namespace {

using ring::StackEnd;
using Saved = RegisterRule::Kind;

std::optional<uint64_t> recover(const RegisterRule& rule, std::optional<uint64_t> unchanged, uint64_t cfa,
                                const Registers& registers, StackMemory& memory) {
    std::optional<uint64_t> value;
    switch (rule.kind) {
        case Saved::kUnchanged:
        case Saved::kUndefined: return unchanged;
        case Saved::kInRegister:
            if (rule.source < kRegisters && registers[rule.source])
                value = *registers[rule.source] + rule.offset;
            break;
        case Saved::kAtOffset:
        case Saved::kIsOffset: value = cfa + rule.offset; break;
        case Saved::kAtExpression:
        case Saved::kIsExpression: value = evaluate(rule.expression(), cfa, registers, memory); break;
    }
    const bool is_address = rule.kind == Saved::kAtOffset || rule.kind == Saved::kAtExpression;
    return value && is_address && !memory.read(*value, *value) ? std::nullopt : value;
}

// Replaces the registers by the caller's. False if its return address or stack pointer cannot be found.
bool move_to_caller(const CallFrameRow& row, Registers& registers, StackMemory& memory) {
    const std::optional<uint64_t> cfa = recover(row.cfa, std::nullopt, 0, registers, memory);
    if (!cfa || row.registers[kReturnAddress].kind == Saved::kUnchanged) return false;
    Registers caller;
    for (size_t i = 0; i < kRegisters; ++i)
        caller[i] =
            recover(row.registers[i], i == kStackPointer ? cfa : registers[i], *cfa, registers, memory);
    registers = caller;
    if (!registers[kReturnAddress] || !registers[kStackPointer]) return false;
    registers[kReturnAddress] = strip_signature(*registers[kReturnAddress]);
    return true;
}

bool follow_rule(UnwindRule rule, Caller at, Registers& registers, StackMemory& memory) {
    const auto read = [&](uint64_t address, uint64_t& value) { return memory.read(address, value); };
    if (rule.kind() > UnwindRule::Kind::kGuessed || !rule.apply(at, read)) return false;
    registers[kReturnAddress] = at.pc;
    registers[kStackPointer] = at.sp;
    registers[kFramePointer] = at.bp;
    return true;
}

// An interrupted instruction is made to look like a call, whose return address lies after its start.
uint64_t as_return_address(uint64_t pc, const CallFrameTable& callee) {
    return pc != 0 && callee.is_signal_frame() ? pc + 1 : pc;
}

}  // namespace

// Finds step[1].at from the stack and frame pointers alone, which is enough for a signal frame. False if the
// row needs other registers too.
bool Unwinder::step_by_row(Step* step) {
    Registers registers;
    registers[kStackPointer] = step->at.sp & ~kEstimated;
    registers[kFramePointer] = step->at.bp;
    if (!load_row(step->at.pc) || !move_to_caller(table_.row(), registers, memory_) ||
        !registers[kFramePointer]) {
        return false;
    }
    step[1].at = {as_return_address(*registers[kReturnAddress], table_), *registers[kStackPointer],
                  *registers[kFramePointer]};
    // There are no checks for the slots that were read.
    memory_.stray();
    return true;
}

// Only the recorder's own frames say where the caller's other registers are, so this starts again from here.
uint64_t Unwinder::walk_slowly(const Caller& caller) {
    Registers registers = capture_registers();
    memory_.begin_walk(*registers[kStackPointer] + 8);
    uint64_t pc = *registers[kReturnAddress];
    steps_[0] = {caller, UnwindRule(UnwindRule::Kind::kComplex)};
    size_t steps = 0;
    StackEnd end = StackEnd::kNoUnwindInfo;
    for (size_t walked = 0; walked < 2 * kMaxCapacity; ++walked) {
        if (steps == capacity_) {
            end = StackEnd::kTruncated;
            break;
        }
        const uint64_t sp = *registers[kStackPointer];
        if (steps != 0 || sp == caller.sp)
            steps_[steps++] = {{pc, sp}, UnwindRule(UnwindRule::Kind::kComplex)};
        // A rule can set an estimated stack pointer right, and a row cannot.
        if (!load_row(pc) ||
            ((sp & kEstimated) != 0 && UnwindRule::simplify(table_).kind() != UnwindRule::Kind::kComplex)) {
            const Caller at{pc, sp, registers[kFramePointer].value_or(0)};
            UnwindRule rule = sources_.rules->find(pc);
            if (rule.kind() == UnwindRule::Kind::kUnknown) rule = learn_rule(at);
            if (rule.kind() == UnwindRule::Kind::kOutermost) end = StackEnd::kWhole;
            if (!follow_rule(rule, at, registers, memory_)) break;
            pc = *registers[kReturnAddress];
            continue;
        }
        registers[kStackPointer] = sp & ~kEstimated;
        const bool outermost = table_.row().registers[kReturnAddress].kind == Saved::kUndefined;
        if (!outermost && !move_to_caller(table_.row(), registers, memory_)) break;
        if (outermost || registers[kReturnAddress] == uint64_t{0}) {
            end = StackEnd::kWhole;
            break;
        }
        pc = as_return_address(*registers[kReturnAddress], table_);
    }
    return adopt_fresh(std::max<size_t>(steps, 1), end, false);
}

}  // namespace memreel::recorder
