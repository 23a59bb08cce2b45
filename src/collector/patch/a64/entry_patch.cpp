#include "collector/patch/a64/entry_patch.hpp"

#include <array>
#include <bit>

#include "base/error.hpp"
#include "collector/patch/a64/instructions.hpp"

namespace memreel::collector::a64 {
namespace {

// The relay loads two words from behind the code.
constexpr uint64_t kLiteralsOffset = 48;
constexpr uint32_t kJumpByScratch = 0xd61f0000 | kFirstScratch << 5;

bool is_landing_pad(const Instruction& instruction) { return instruction.matches(0xffffff3f, 0xd503241f); }
// paciasp or pacibsp.
bool is_signing(const Instruction& instruction) { return instruction.matches(0xffffffbf, 0xd503233f); }
// autiasp or autibsp, to match.
uint32_t check_of(const Instruction& signing) { return signing.word | 0x80; }

std::optional<Instruction> instruction_at(uint64_t address, const ReadCode& read) {
    std::array<uint8_t, kInstructionBytes> bytes{};
    if (read(address, bytes) != bytes.size()) return std::nullopt;
    return decode(std::bit_cast<uint32_t>(bytes), address);
}

// A distance in a signed field of so many bits.
uint32_t as_field(int64_t distance, int bits) {
    if (distance >> (bits - 1) != distance >> 63) throw Error("no memory within 128 MiB of it is free");
    return static_cast<uint32_t>(distance) & ((uint32_t{1} << bits) - 1);
}

class CodeBuilder {
public:
    explicit CodeBuilder(uint64_t address) : code_{address, {}} {}

    uint64_t here() const { return code_.address + code_.bytes.size(); }
    const CodeWrite& code() const { return code_; }

    void put(uint32_t word) {
        for (const uint8_t byte : std::bit_cast<std::array<uint8_t, kInstructionBytes>>(word))
            code_.bytes.push_back(byte);
    }
    void put_literal(uint64_t value) {
        put(static_cast<uint32_t>(value));
        put(value >> 32);
    }
    void jump_to(uint64_t target) { put(0x14000000 | as_field(instructions_to(target), 26)); }
    void load_literal(uint32_t to, uint64_t address) {
        put(0x58000000 | as_field(instructions_to(address), 19) << 5 | to);
    }

    // Appends code that does here what a function's first instruction did at its own address.
    void relocate(const Instruction& instruction) {
        using enum Instruction::Kind;
        switch (instruction.kind) {
            case kAddress: return set_address(instruction.destination(), instruction.target);
            case kLiteralLoad:
                set_address(kFirstScratch, instruction.target);
                return put(load_like(instruction) | kFirstScratch << 5 | instruction.destination());
            // The callee is given the return address for which the function has unwind tables.
            case kCall: set_address(kLinkRegister, instruction.end()); [[fallthrough]];
            case kJump: return jump_to(instruction.target);
            case kComputedCall:
                put(0xaa0003e0 | instruction.base() << 16 | kFirstScratch);  // mov
                set_address(kLinkRegister, instruction.end());
                return put(kJumpByScratch);
            case kConditionalJump:
            case kBitJump: {
                //   cbz 1f;  b back;  1: b target
                const uint32_t distance_bits = (instruction.kind == kBitJump ? 0x3fffU : 0x7ffffU) << 5;
                put((instruction.word & ~distance_bits) | 2 << 5);
                jump_to(instruction.end());
                return jump_to(instruction.target);
            }
            default: return put(instruction.word);
        }
    }

private:
    int64_t instructions_to(uint64_t target) const { return static_cast<int64_t>(target - here()) >> 2; }

    // adrp and add.
    void set_address(uint32_t to, uint64_t address) {
        // There `add` would change the stack pointer.
        if (to == kStackOrZero) return;
        const uint32_t pages = as_field(static_cast<int64_t>((address >> 12) - (here() >> 12)), 21);
        put(0x90000000 | (pages & 3) << 29 | (pages >> 2) << 5 | to);
        put(0x91000000 | (address & 0xfff) << 10 | to << 5 | to);
    }

    // The same load through a register: of w, x, a signed w or nothing, and of s, d or q.
    static uint32_t load_like(const Instruction& load) {
        constexpr std::array<uint32_t, 8> kLoads = {0xb9400000, 0xf9400000, 0xb9800000, 0xf9800000,
                                                    0xbd400000, 0xfd400000, 0x3dc00000};
        return kLoads[load.bits(26, 1) << 2 | load.bits(30, 2)];
    }

    CodeWrite code_;
};

bool begins_relay(uint64_t address, const ReadCode& read) {
    std::optional<Instruction> load = instruction_at(address, read);
    if (load && load->is_hint()) load = instruction_at(load->end(), read);
    return load && load->kind == Instruction::Kind::kLiteralLoad && load->destination() == kFirstScratch &&
           load->target == address + kLiteralsOffset;
}

void check_displaceable(const Instruction& instruction, const PatchRequest& request, const ReadCode& read) {
    using enum Instruction::Kind;
    if (instruction.end() > request.function + request.size) throw Error("it is too short to hold a jump");
    if (instruction.kind == kBreakpoint) throw Error("a debugger has a breakpoint on it");
    if (instruction.kind == kImmovable)
        throw Error("its instruction at offset {} cannot be moved", instruction.address - request.function);
    if (instruction.kind == kJump && begins_relay(instruction.target, read))
        throw Error("it is patched already");
    if ((instruction.kind == kCall || instruction.kind == kComputedCall) && request.has_shadow_stack)
        throw Error("it begins with a call, and the program has a shadow stack");
}

}  // namespace

EntryPatch plan_entry_patch(const PatchRequest& given, const ReadCode& read) {
    PatchRequest request = given;
    if (given.shape) request.size = given.shape->function_bytes;
    if (request.size == 0) throw Error("its symbol has no size");
    const std::optional<Instruction> first = instruction_at(request.function, read);
    const std::optional<Instruction> displaced =
        first && (is_landing_pad(*first) || is_signing(*first)) ? instruction_at(first->end(), read) : first;
    if (!displaced) throw Error("its code cannot be read");
    check_displaceable(*displaced, request, read);

    EntryPatch patch{.shape = {kInstructionBytes, displaced->end() - request.function}};
    CodeBuilder slot(request.slot);
    if (is_signing(*first)) slot.put(check_of(*first));
    slot.load_literal(kFirstScratch, request.slot + kLiteralsOffset);
    slot.load_literal(kSecondScratch, request.slot + kLiteralsOffset + sizeof request.hook);
    slot.put(kJumpByScratch);

    patch.original = slot.here();
    if (is_signing(*first)) slot.put(first->word);
    slot.relocate(*displaced);
    slot.jump_to(displaced->end());
    while (slot.here() < request.slot + kLiteralsOffset) slot.put(0);
    slot.put_literal(request.hook);
    slot.put_literal(request.tag);
    patch.trampoline = slot.code();

    CodeBuilder entry(displaced->address);
    CodeBuilder undo(displaced->address);
    entry.jump_to(request.slot);
    undo.put(displaced->word);
    patch.writes = {entry.code()};
    patch.undo = {undo.code()};
    return patch;
}

}  // namespace memreel::collector::a64
