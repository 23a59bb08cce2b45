#include "recorder/arch/aarch64/code_inspection.hpp"

#include <ucontext.h>

#include <array>
#include <csignal>

#include "recorder/arch/aarch64/instruction.hpp"
#include "recorder/arch/machine.hpp"
#include "recorder/safe_read.hpp"
#include "recorder/unwind/eh_frame.hpp"

namespace memreel::recorder {
namespace {

using Saved = RegisterRule::Kind;

constexpr uint64_t kStep = Instruction::kBytes;
// Few functions are longer.
constexpr uint64_t kMaxPrologueDistance = 32 << 10;
constexpr int kMaxPrologueInstructions = 24;
constexpr int kMaxInstructionsToReturn = 128;

// Has the kernel copy code in pieces, each of which lies in one page.
class CodeReader {
public:
    std::optional<Instruction> at(uint64_t address) {
        const uint64_t piece = address & -sizeof piece_;
        if (piece != copied_from_) copied_from_ = read_safely(piece, piece_) ? piece : kNowhere;
        if (piece != copied_from_ || address % kStep != 0) return std::nullopt;
        return piece_[(address - piece) / kStep];
    }

private:
    static constexpr uint64_t kNowhere = 1;

    uint64_t copied_from_ = kNowhere;
    std::array<Instruction, 64> piece_;
};

// A walk gives an interrupted instruction's address plus one, which is no instruction's.
bool is_interrupted(uint64_t return_address) { return return_address % kStep != 0; }

// What a function still has to do to return, in bytes from its present sp.
struct WayOut {
    int64_t cfa = 0;
    std::optional<int64_t> return_address;  // none if it is in x30
    std::optional<int64_t> saved_bp;
    // A register that is yet to be saved still has the value that will be loaded.
    uint64_t yet_to_be_saved = 0;

    void follow(bool is_load, uint32_t number, int64_t offset) {
        if (!is_load) yet_to_be_saved |= uint64_t{1} << number;
        if (!is_load || (yet_to_be_saved >> number & 1) != 0) return;
        if (number == kLinkRegister) return_address = cfa + offset;
        if (number == kFramePointer) saved_bp = cfa + offset;
    }
};

// Follows the code from an address to a return, on the path that takes no conditional branch. All paths agree
// on where the caller's frame is. It gives up at a call, which may never return.
std::optional<WayOut> find_way_out(uint64_t address) {
    CodeReader code;
    WayOut way;
    for (int count = 0; count < kMaxInstructionsToReturn; ++count) {
        const std::optional<Instruction> next = code.at(address);
        if (!next) break;
        if (next->is_return() || next->is_tail_call())
            return way.cfa >= 0 ? std::optional(way) : std::nullopt;
        if (next->is_call() || next->is_indirect_jump() || next->is_trap()) break;
        int64_t sp_change = 0;
        if (const auto access = next->stack_access()) {
            way.follow(access->is_load, access->first, access->offset);
            way.follow(access->is_load, access->second, access->offset + 8);
            sp_change = access->sp_change;
        } else if (const auto offset = next->offset_from_sp(kStackPointer)) {
            sp_change = *offset;
        } else if (next->may_change_frame() && !next->offset_from_sp(kFramePointer)) {
            break;
        }
        way.cfa += sp_change;
        address += next->jump_distance().value_or(kStep);
    }
    return std::nullopt;
}

// How far a function has lowered sp by the given instruction of its prologue. Unless its first instruction is
// reached, this errs low.
int64_t bytes_pushed_before(uint64_t address, CodeReader& code) {
    int64_t pushed = 0;
    for (int count = 1; count <= kMaxPrologueInstructions; ++count) {
        const std::optional<Instruction> before = code.at(address - count * kStep);
        if (!before || before->is_return() || before->is_call() || before->is_indirect_jump() ||
            before->jump_distance() || before->is_trap() || before->offset_from_sp(kFramePointer))
            break;
        const auto access = before->stack_access();
        const int64_t sp_change =
            access ? access->sp_change : before->offset_from_sp(kStackPointer).value_or(0);
        if (sp_change > 0) break;
        pushed -= sp_change;
    }
    return pushed;
}

bool is_in_return_from_signal(uint64_t return_address) {
    const auto is_start = [](uint64_t address) {
        auto code = kReturnFromSignal;
        return read_safely(address, code) && code == kReturnFromSignal;
    };
    const uint64_t address = return_address & -kStep;
    return is_start(address) || (is_interrupted(return_address) && is_start(address - kStep));
}

RegisterRule saved_at(int64_t offset) { return {Saved::kAtOffset, 0, static_cast<int32_t>(offset)}; }

// The kernel has put a siginfo_t and a ucontext_t at sp. The second has the registers in DWARF's order.
void assign_signal_frame(CallFrameTable& table) {
    constexpr int32_t kRegistersOffset = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
    CallFrameRow row{.cfa = {Saved::kInRegister, kStackPointer, kRegistersOffset}};
    for (size_t number = 0; number < kRegisters; ++number) row.registers[number] = saved_at(8 * number);
    table.assign(row, true);
}

void assign_way_out(const WayOut& way, CallFrameTable& table) {
    CallFrameRow row{.cfa = {Saved::kInRegister, kStackPointer, static_cast<int32_t>(way.cfa)}};
    row.registers[kReturnAddress] = way.return_address ? saved_at(*way.return_address - way.cfa)
                                                       : RegisterRule{Saved::kInRegister, kLinkRegister};
    row.registers[kLinkRegister] = {Saved::kInRegister, kRegisters};
    if (way.saved_bp) row.registers[kFramePointer] = saved_at(*way.saved_bp - way.cfa);
    table.assign(row, false);
}

}  // namespace

bool follows_call(uint64_t return_address) {
    const std::optional<Instruction> before = CodeReader().at(return_address - kStep);
    return before && before->is_call();
}

std::optional<uint64_t> direct_callee(uint64_t return_address) {
    const std::optional<Instruction> before = CodeReader().at(return_address - kStep);
    const std::optional<int64_t> distance = before ? before->call_distance() : std::nullopt;
    return distance ? std::optional(return_address - kStep + *distance) : std::nullopt;
}

std::optional<UnwindRule> rule_from_epilogue(uint64_t return_address) {
    // The call has overwritten x30, so a way out that does not load it belongs to the next function.
    const std::optional<WayOut> way = find_way_out(return_address);
    if (!way || !way->return_address) return std::nullopt;
    return UnwindRule::of(UnwindRule::Kind::kFromSp, {way->cfa, *way->return_address, way->saved_bp});
}

std::optional<uint64_t> find_prologue(uint64_t return_address) {
    CodeReader code;
    for (uint64_t back = kStep; back <= kMaxPrologueDistance; back += kStep) {
        const uint64_t address = (return_address & -kStep) - back;
        const std::optional<Instruction> instruction = code.at(address);
        if (!instruction) break;
        if (instruction->offset_from_sp(kFramePointer)) return address;
    }
    return std::nullopt;
}

UnwindRule guess_rule(uint64_t return_address) {
    const std::optional<uint64_t> prologue = find_prologue(return_address);
    CodeReader code;
    const std::optional<Instruction> setting = prologue ? code.at(*prologue) : std::nullopt;
    if (!setting) return UnwindRule::guessed();
    const int64_t cfa =
        bytes_pushed_before(*prologue, code) - setting->offset_from_sp(kFramePointer).value_or(0);
    return UnwindRule::of(UnwindRule::Kind::kGuessed, {cfa, 8, 0}).value_or(UnwindRule::guessed());
}

bool complete_row(uint64_t return_address, bool was_found, CallFrameTable& table) {
    const RegisterRule& rule = table.row().registers[kReturnAddress];
    const bool is_in_link_register =
        was_found && rule.kind == Saved::kInRegister && rule.source == kLinkRegister;
    // No function makes a call with its own return address still in x30. The address is then the start of the
    // next function, such as the one that ends a fiber.
    const bool is_valid = was_found && (!is_in_link_register || is_interrupted(return_address));
    if (is_valid && !table.is_signal_frame()) return true;
    // Before Linux 5.8 the vDSO has a table for signal frames, but one that skips the interrupted function.
    if (is_in_return_from_signal(return_address)) return assign_signal_frame(table), true;
    if (is_valid || !is_interrupted(return_address)) return is_valid;
    const std::optional<WayOut> way = find_way_out(return_address - 1);
    if (way) assign_way_out(*way, table);
    return way.has_value();
}

}  // namespace memreel::recorder
