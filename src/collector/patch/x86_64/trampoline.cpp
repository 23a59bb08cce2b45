#include "collector/patch/x86_64/trampoline.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.hpp"

namespace memreel::collector::x86_64 {
namespace {

constexpr uint8_t kJumpOpcode = 0xe9;
constexpr uint8_t kShortJumpOpcode = 0xeb;
// jmp *0(%rip), which takes its target from the word behind it.
constexpr std::array<uint8_t, 6> kFarJump = {0xff, 0x25, 0, 0, 0, 0};
// push 14(%rip), which is the word behind such a jump and its target.
constexpr std::array<uint8_t, 6> kPushTag = {0xff, 0x35, 14, 0, 0, 0};

int32_t distance_between(uint64_t from, uint64_t to) {
    const auto distance = static_cast<int64_t>(to - from);
    if (!std::in_range<int32_t>(distance)) throw Error("no memory within 2 GiB of it is free");
    return static_cast<int32_t>(distance);
}

class Assembler {
public:
    explicit Assembler(uint64_t address) : code_{address, {}} {}

    uint64_t here() const { return code_.address + code_.bytes.size(); }
    const CodeWrite& code() const { return code_; }

    void put(std::span<const uint8_t> bytes) {
        code_.bytes.insert(code_.bytes.end(), bytes.begin(), bytes.end());
    }
    template <class Value>
    void put_value(Value value) {
        put({reinterpret_cast<const uint8_t*>(&value), sizeof value});
    }
    void jump_to(uint64_t target) {
        put_value(kJumpOpcode);
        put_distance_to(target);
    }

    // Appends code that does here what the instruction did at its own address, with `target` as its target.
    // The length of that code does not depend on the target.
    void relocate(const Instruction& instruction, uint64_t target) {
        using enum Instruction::Flow;
        const std::span<const uint8_t> bytes = instruction.bytes;
        switch (instruction.flow) {
            case kJump: return jump_to(target);
            case kConditionalJump: {
                // The condition is the low half of the opcode, in both the short form and the long one.
                const size_t size = bytes.size();
                const bool is_long = size >= 6 && bytes[size - 6] == 0x0f;
                put_value<uint8_t>(0x0f);
                put_value<uint8_t>(0x80 | (bytes[size - (is_long ? 5 : 2)] & 0x0f));
                return put_distance_to(target);
            }
            case kCountedJump:
                //   loop 1f;  jmp 2f;  1: jmp target;  2:
                put(bytes.first(bytes.size() - 1));
                put(std::array<uint8_t, 3>{kShortJumpBytes, kShortJumpOpcode, kJumpBytes});
                return jump_to(target);
            case kCall:
            case kComputedCall: return imitate_call(instruction);
            default: return copy(instruction);
        }
    }

private:
    void put_distance_to(uint64_t target) { put_value(distance_between(here() + sizeof(int32_t), target)); }

    void copy(const Instruction& instruction) {
        const size_t start = code_.bytes.size();
        put(instruction.bytes);
        if (!instruction.has_relative_operand) return;
        const int32_t distance = distance_between(here(), instruction.target);
        std::memcpy(&code_.bytes[start + instruction.modrm_offset + 1], &distance, sizeof distance);
    }

    // The callee is given the return address that it would have had, for which the function has unwind
    // tables.
    //   push 1f(%rip);  jmp callee;  1: .quad return address
    void imitate_call(const Instruction& call) {
        const bool is_direct = call.flow == Instruction::Flow::kCall;
        put(std::array<uint8_t, 2>{0xff, 0x35});
        put_value(static_cast<int32_t>(is_direct ? kJumpBytes : call.bytes.size()));
        if (is_direct) {
            jump_to(call.target);
        } else {
            const size_t modrm = code_.bytes.size() + call.modrm_offset;
            copy(call);
            // The middle field of that byte is 2 for a call and 4 for a jump.
            code_.bytes[modrm] ^= (0b010 ^ 0b100) << 3;
        }
        put_value(call.end());
    }

    CodeWrite code_;
};

// Jumps among the displaced instructions go where `earlier`, the result of a first pass, has put them.
EntryPatch assemble_slot(const PatchRequest& request, std::span<const Instruction> displaced,
                         const EntryPatch& earlier) {
    EntryPatch patch;
    Assembler out(request.slot);
    if (request.tag != 0) out.put(kPushTag);
    out.put(kFarJump);
    out.put_value(request.hook);
    if (request.tag != 0) out.put_value(request.tag);

    patch.original = out.here();
    out.put(kLandingPad);
    for (const Instruction& instruction : displaced) {
        patch.moves.push_back({instruction.address, out.here()});
        out.relocate(instruction, earlier.moved(instruction.target));
    }
    // The kernel restarts a system call by stepping back over it, so a thread right behind one must move too.
    if (displaced.back().flow == Instruction::Flow::kSystemCall)
        patch.moves.push_back({displaced.back().end(), out.here()});
    out.jump_to(displaced.back().end());
    patch.trampoline = out.code();
    return patch;
}

}  // namespace

EntryPatch build_trampoline(const PatchRequest& request, std::span<const Instruction> displaced) {
    EntryPatch patch = assemble_slot(request, displaced, assemble_slot(request, displaced, {}));
    if (patch.trampoline.bytes.size() > kPatchSlotBytes)
        throw Error("a long loop leads back to its first instructions");
    // A thread at the very entry has done nothing yet, and may as well go through the hook.
    patch.moves.erase(patch.moves.begin());
    return patch;
}

bool is_relay(uint64_t address, const ReadCode& read) {
    std::array<uint8_t, kFarJump.size()> code{};
    read(address, code);
    return code == kFarJump || code == kPushTag;
}

CodeWrite jump(uint64_t from, uint64_t to) {
    Assembler out(from);
    out.jump_to(to);
    return out.code();
}

CodeWrite short_jump(uint64_t from, uint64_t to) {
    return {from, {kShortJumpOpcode, static_cast<uint8_t>(to - from - kShortJumpBytes)}};
}

}  // namespace memreel::collector::x86_64
