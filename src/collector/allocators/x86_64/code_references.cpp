#include "collector/allocators/code_references.hpp"

#include <algorithm>
#include <cstring>

#include "collector/patch/x86_64/instructions.hpp"

namespace memreel::collector {
namespace {

using x86_64::Instruction;

// The numbers of rdi, rsi, rdx, rcx, r8 and r9 in an instruction.
constexpr std::array<int, ring::kRegisterArguments> kArgumentRegisters = {7, 6, 2, 1, 8, 9};
constexpr uint8_t kCallOpcode = 0xe8;
constexpr uint8_t kLongJumpOpcode = 0xe9;

bool leaves_function(const Instruction& instruction) {
    return instruction.is_call() || instruction.is_direct_jump() ||
           instruction.flow == Instruction::Flow::kComputedJump;
}

uint8_t opcode_of(const Instruction& instruction) { return instruction.bytes[instruction.modrm_offset - 1]; }

// An addition, a subtraction, an exchange or a move, to memory.
bool is_store(const Instruction& instruction) {
    constexpr std::array<uint8_t, 7> kOpcodes = {0x01, 0x29, 0x86, 0x87, 0x88, 0x89, 0xc7};
    constexpr uint8_t kLock = 0xf0;
    return instruction.has_relative_operand &&
           (instruction.bytes[0] == kLock || std::ranges::count(kOpcodes, opcode_of(instruction)) != 0);
}

// The functions in which some four bytes, taken as the distance from their own end, satisfy `matches`. It is
// given the address that they lead to, and the code before them.
template <class Matches>
std::vector<const FunctionSymbol*> functions_with_distance(const ModuleCode& module, Matches matches) {
    std::vector<const FunctionSymbol*> found;
    for (const FunctionSymbol& function : module.functions()) {
        const std::span<const uint8_t> code = module.bytes_of(function);
        for (size_t offset = 1; offset + sizeof(int32_t) <= code.size(); ++offset) {
            int32_t distance = 0;
            std::memcpy(&distance, &code[offset], sizeof distance);
            if (!matches(function.address + offset + sizeof distance + distance, code.first(offset)))
                continue;
            found.push_back(&function);
            break;
        }
    }
    return found;
}

}  // namespace

bool CodeReferences::is_relative_relocation(uint64_t type) { return type == R_X86_64_RELATIVE; }

std::optional<Callee> CodeReferences::callee_of_stub(uint64_t address) const {
    constexpr size_t kEntryBytes = 16;
    for (const Instruction& instruction : x86_64::decode(module_.bytes(address, kEntryBytes), address)) {
        if (instruction.flow == Instruction::Flow::kComputedJump) return callee_through(instruction.target);
    }
    return std::nullopt;
}

std::vector<Callee> CodeReferences::callees_of(const FunctionSymbol& function) const {
    std::vector<Callee> callees;
    for (const Instruction& instruction : x86_64::decode(module_.bytes_of(function), function.address)) {
        const std::optional<Callee> callee = instruction.has_relative_operand
                                                 ? callee_through(instruction.target)
                                             : instruction.target != 0 ? callee_at(instruction.target)
                                                                       : std::nullopt;
        if (callee && callee->function != &function) callees.push_back(*callee);
    }
    return callees;
}

std::optional<Thunk> CodeReferences::as_thunk(const FunctionSymbol& function) const {
    constexpr uint64_t kMaxBytes = 64;
    if (function.size > kMaxBytes) return std::nullopt;
    // For each register, the argument that it holds.
    std::array<int8_t, 16> held{};
    held.fill(ring::Signature::kNone);
    for (size_t position = 0; position < kArgumentRegisters.size(); ++position)
        held[kArgumentRegisters[position]] = static_cast<int8_t>(position);

    std::optional<Callee> callee;
    for (const Instruction& instruction : x86_64::decode(module_.bytes_of(function), function.address)) {
        const std::span<const uint8_t> bytes = instruction.bytes;
        const bool is_wide = bytes.size() >= 3 && (bytes[0] & 0xf8) == 0x48;
        const bool is_push_pop_or_return =
            bytes.size() == 1 && ((bytes[0] & 0xf0) == 0x50 || bytes[0] == 0xc3);
        if (is_push_pop_or_return || instruction.is_filler()) continue;
        if (callee || instruction.flow == Instruction::Flow::kConditionalJump) return std::nullopt;
        if (leaves_function(instruction)) {
            callee = instruction.has_relative_operand ? callee_through(instruction.target)
                                                      : callee_at(instruction.target);
            if (!callee) return std::nullopt;
            continue;
        }
        if (!is_wide) return std::nullopt;
        const int named = (bytes[2] >> 3 & 7) | (bytes[0] & 4) << 1;
        if (bytes[1] == 0x89 && bytes[2] >> 6 == 3) {
            // A move between registers.
            held[(bytes[2] & 7) | (bytes[0] & 1) << 3] = held[named];
        } else if (instruction.has_relative_operand && (bytes[1] == 0x8d || bytes[1] == 0x8b)) {
            // The address of a variable.
            held[named] = ring::Signature::kNone;
        } else {
            return std::nullopt;
        }
    }
    if (!callee) return std::nullopt;
    std::array<int8_t, ring::kRegisterArguments> passed{};
    std::ranges::transform(kArgumentRegisters, passed.begin(), [&](int number) { return held[number]; });
    return Thunk::of(*callee, passed);
}

std::optional<std::vector<const FunctionSymbol*>> CodeReferences::sharing_store_with(
    const FunctionSymbol& function) const {
    const std::vector<Instruction> code = x86_64::decode(module_.bytes_of(function), function.address);
    const auto store = std::ranges::find_if(code, is_store);
    if (store == code.end()) return std::nullopt;
    const uint64_t immediate_bytes = store->bytes.size() - store->modrm_offset - 1 - sizeof(int32_t);
    const uint64_t wanted = store->target - immediate_bytes;
    const uint8_t opcode = opcode_of(*store);
    return functions_with_distance(module_, [&](uint64_t target, std::span<const uint8_t> before) {
        return target == wanted && before.size() >= 2 && before[before.size() - 2] == opcode;
    });
}

std::vector<const FunctionSymbol*> CodeReferences::callers_of(const FunctionSymbol& function) const {
    const uint64_t own_slot = slot_of(function);
    return functions_with_distance(module_, [&](uint64_t target, std::span<const uint8_t> before) {
        return target == function.address ? before.back() == kCallOpcode || before.back() == kLongJumpOpcode
                                          : target == own_slot;
    });
}

}  // namespace memreel::collector
