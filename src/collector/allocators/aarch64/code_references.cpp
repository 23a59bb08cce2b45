#include "collector/allocators/code_references.hpp"

#include <algorithm>
#include <cstring>

#include "collector/patch/a64/instructions.hpp"

namespace memreel::collector {
namespace {

using InstructionKind = a64::Instruction::Kind;

// Compilers call these in place of atomic instructions, which not every processor has.
constexpr std::string_view kAtomicHelperPrefix = "__aarch64_";

// An instruction, and what it refers to. A64 builds an address in a register, by adrp and an offset.
struct Referring : a64::Instruction {
    uint64_t slot = 0;       // that it loads a word from, or that the address of its jump was loaded from
    uint64_t variable = 0;   // that it changes
    uint64_t operation = 0;  // tells one kind of change from another
};

bool is_offset_addition(const a64::Instruction& instruction) {
    return instruction.matches(0xffc00000, 0x91000000);
}

bool is_direct_branch(const a64::Instruction& instruction) {
    return instruction.target != 0 && instruction.kind != InstructionKind::kAddress &&
           instruction.kind != InstructionKind::kLiteralLoad;
}

bool is_computed_branch(const a64::Instruction& instruction) {
    return instruction.kind == InstructionKind::kComputedJump ||
           instruction.kind == InstructionKind::kComputedCall;
}

// Follows addresses through the registers, in the order of the code and with no regard for branches.
class AddressTracker {
public:
    explicit AddressTracker(const ModuleCode& module) : module_(module) {}

    Referring follow(const a64::Instruction& instruction) {
        Referring result{instruction};
        const Held base = held_[instruction.base()];
        Held& destination = held_[instruction.destination()];
        if (instruction.kind == InstructionKind::kAddress) {
            destination = {.address = instruction.target};
        } else if (is_offset_addition(instruction)) {
            destination = {.address = base.address != 0 ? base.address + instruction.bits(10, 12) : 0};
        } else if (is_computed_branch(instruction)) {
            result.slot = base.slot;
        } else if (instruction.kind == InstructionKind::kCall) {
            follow_call(result);
        } else if (instruction.is_load_or_store()) {
            follow_access(result, base.address);
        } else if (instruction.matches(0xffe0ffe0, 0xaa0003e0)) {
            destination = held_[instruction.second_source()];
        } else if (!instruction.matches(0x1c000000, 0x14000000)) {
            destination = {};
        }
        return result;
    }

private:
    struct Held {
        uint64_t address = 0;
        uint64_t slot = 0;
    };

    void follow_call(Referring& call) {
        constexpr size_t kFirstPreserved = 19;
        const FunctionSymbol* callee = module_.function_around(call.target);
        if (callee != nullptr && callee->name.starts_with(kAtomicHelperPrefix)) {
            call.variable = held_[callee->name.starts_with("__aarch64_cas") ? 2 : 1].address;
            call.operation = call.target;
        }
        std::fill_n(held_.begin(), kFirstPreserved, Held{});
    }

    void follow_access(Referring& access, uint64_t base) {
        const bool has_offset = access.matches(0x3f000000, 0x39000000);
        const bool is_atomic = access.matches(0x3f200c00, 0x38200000);
        // The exclusive and the ordered ones.
        const bool is_ordered = access.matches(0x3f000000, 0x08000000);
        const bool stores = is_atomic || (has_offset ? access.bits(22, 2) : access.bits(22, 1)) == 0;
        const uint64_t address = base + (has_offset ? access.bits(10, 12) << access.bits(30, 2) : 0);
        if (base != 0 && stores && (has_offset || is_atomic || is_ordered)) {
            access.variable = address;
            access.operation = access.word & (has_offset ? 0xffc00000 : 0xffe0fc00);
        }
        if (base != 0 && access.matches(0xffc00000, 0xf9400000)) access.slot = address;
        if (!stores || is_atomic) held_[access.destination()] = {.slot = access.slot};
    }

    const ModuleCode& module_;
    std::array<Held, 32> held_{};
};

std::vector<Referring> references_in(const ModuleCode& module, uint64_t address, uint64_t size) {
    const std::span<const uint8_t> code = module.bytes(address, size);
    AddressTracker tracker(module);
    std::vector<Referring> instructions;
    for (size_t offset = 0; offset + a64::kInstructionBytes <= code.size();
         offset += a64::kInstructionBytes) {
        uint32_t word = 0;
        std::memcpy(&word, &code[offset], sizeof word);
        instructions.push_back(tracker.follow(a64::decode(word, address + offset)));
    }
    return instructions;
}

template <class Matches>
std::vector<const FunctionSymbol*> functions_with(const ModuleCode& module, Matches matches) {
    std::vector<const FunctionSymbol*> found;
    for (const FunctionSymbol& function : module.functions()) {
        if (std::ranges::any_of(references_in(module, function.address, function.size), matches))
            found.push_back(&function);
    }
    return found;
}

// A hint, a return, or what saves and restores the frame pointer and the return address.
bool only_keeps_frame(const a64::Instruction& instruction) {
    constexpr uint32_t kFramePointer = 29;
    const bool is_of_frame = (instruction.is_load_or_store() || is_offset_addition(instruction)) &&
                             instruction.base() == a64::kStackOrZero &&
                             instruction.destination() >= kFramePointer;
    return is_of_frame || instruction.is_hint() || instruction.kind == InstructionKind::kReturn;
}

}  // namespace

bool CodeReferences::is_relative_relocation(uint64_t type) { return type == R_AARCH64_RELATIVE; }

std::optional<Callee> CodeReferences::callee_of_stub(uint64_t address) const {
    constexpr size_t kStubBytes = 24;
    for (const Referring& instruction : references_in(module_, address, kStubBytes)) {
        if (instruction.kind == InstructionKind::kComputedJump) return callee_through(instruction.slot);
    }
    return std::nullopt;
}

std::vector<Callee> CodeReferences::callees_of(const FunctionSymbol& function) const {
    std::vector<Callee> callees;
    for (const Referring& instruction : references_in(module_, function.address, function.size)) {
        const std::optional<Callee> callee =
            is_direct_branch(instruction) ? callee_at(instruction.target) : callee_through(instruction.slot);
        if (callee && callee->function != &function && !callee->name.starts_with(kAtomicHelperPrefix))
            callees.push_back(*callee);
    }
    return callees;
}

std::optional<Thunk> CodeReferences::as_thunk(const FunctionSymbol& function) const {
    constexpr uint64_t kMaxBytes = 64;
    // The hook passes on only the arguments that a signature can name.
    constexpr uint32_t kFirstTemporary = 8;
    if (function.size > kMaxBytes) return std::nullopt;
    // For each register, the argument that it holds.
    std::array<int8_t, 32> held{};
    held.fill(ring::Signature::kNone);
    for (int8_t position = 0; position < ring::kRegisterArguments; ++position) held[position] = position;

    std::optional<Callee> callee;
    for (const Referring& instruction : references_in(module_, function.address, function.size)) {
        if (only_keeps_frame(instruction)) continue;
        if (callee) return std::nullopt;
        const uint32_t destination = instruction.destination();
        if (instruction.kind == InstructionKind::kJump || instruction.kind == InstructionKind::kCall ||
            is_computed_branch(instruction)) {
            callee = is_direct_branch(instruction) ? callee_at(instruction.target)
                                                   : callee_through(instruction.slot);
            if (!callee) return std::nullopt;
        } else if (destination >= ring::kRegisterArguments && destination < kFirstTemporary) {
            return std::nullopt;
        } else if (instruction.matches(0xffe0ffe0, 0xaa0003e0)) {
            // A move between registers.
            held[destination] = held[instruction.second_source()];
        } else if (instruction.kind == InstructionKind::kAddress || instruction.slot != 0 ||
                   (is_offset_addition(instruction) && instruction.base() != a64::kStackOrZero &&
                    held[instruction.base()] == ring::Signature::kNone)) {
            // The address of a variable.
            held[destination] = ring::Signature::kNone;
        } else {
            return std::nullopt;
        }
    }
    if (!callee) return std::nullopt;
    return Thunk::of(*callee, std::span(held).first<ring::kRegisterArguments>());
}

std::optional<std::vector<const FunctionSymbol*>> CodeReferences::sharing_store_with(
    const FunctionSymbol& function) const {
    const std::vector<Referring> code = references_in(module_, function.address, function.size);
    const auto store = std::ranges::find_if(code, [](const Referring& any) { return any.variable != 0; });
    if (store == code.end()) return std::nullopt;
    return functions_with(module_, [&](const Referring& other) {
        return other.variable == store->variable && other.operation == store->operation;
    });
}

std::vector<const FunctionSymbol*> CodeReferences::callers_of(const FunctionSymbol& function) const {
    const uint64_t slot = slot_of(function);
    return functions_with(module_, [&](const Referring& instruction) {
        return is_direct_branch(instruction) ? instruction.target == function.address
                                             : instruction.slot == slot;
    });
}

}  // namespace memreel::collector
