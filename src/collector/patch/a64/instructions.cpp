#include "collector/patch/a64/instructions.hpp"

#include <set>
#include <vector>

namespace memreel::collector::a64 {
namespace {

using Kind = Instruction::Kind;

constexpr size_t kMaxFollowedInstructions = 400;

uint64_t sign_extended(uint64_t value, int bits) {
    const uint64_t sign = uint64_t{1} << (bits - 1);
    return (value ^ sign) - sign;
}

// The group of branches, exceptions and system instructions, apart from those that hold a distance.
Kind kind_of_control(const Instruction& instruction) {
    constexpr uint32_t kSignWithOwnAddress = 0xd50324ff;  // pacm
    if (instruction.matches(0xffc00000, 0xd5000000))
        return instruction.word == kSignWithOwnAddress ? Kind::kImmovable : Kind::kPlain;
    if (instruction.matches(0xfffffc1f, 0xd61f0000)) return Kind::kComputedJump;
    if (instruction.matches(0xfffffc1f, 0xd63f0000)) return Kind::kComputedCall;
    // ret, and then retaa and retab.
    if (instruction.word == 0xd65f03c0 || instruction.matches(0xfffffbff, 0xd65f0bff)) return Kind::kReturn;
    return instruction.matches(0xffe0001f, 0xd4200000) ? Kind::kBreakpoint : Kind::kImmovable;
}

bool only_writes_destination(const Instruction& instruction) {
    // movn and movz, but not movk.
    const bool is_constant = instruction.matches(0x1f800000, 0x12800000) && instruction.bits(29, 2) != 3;
    return instruction.kind == Kind::kAddress || is_constant;
}

// It errs towards yes, for example by taking a vector register for the general one of its number.
bool may_name_x17(const Instruction& instruction) {
    const auto has_at = [&](auto... fields) {
        return (... || (instruction.bits(fields, 5) == kSecondScratch));
    };
    if (instruction.kind == Kind::kJump || instruction.kind == Kind::kCall) return false;
    // pacia1716 and its like.
    if (instruction.is_hint()) return instruction.matches(0xffffff3f, 0xd503211f);
    const bool has_only_immediate = instruction.target != 0 || instruction.matches(0x1f800000, 0x12800000);
    if (has_only_immediate) return has_at(0);
    if (instruction.matches(0x1c000000, 0x14000000)) return has_at(0, 5);
    // Arithmetic with an immediate, of which only extr has two sources.
    if (instruction.matches(0x1c000000, 0x10000000))
        return has_at(0, 5) || (instruction.bits(23, 3) == 7 && has_at(16));
    // Arithmetic on registers, of which only the multiplications have three.
    if (instruction.matches(0x0e000000, 0x0a000000))
        return has_at(0, 5, 16) || (instruction.matches(0x1f000000, 0x1b000000) && has_at(10));
    // A load or store with an offset, and then one of a pair.
    if (instruction.matches(0x3b000000, 0x39000000) || instruction.matches(0x3b200000, 0x38000000))
        return has_at(0, 5);
    if (instruction.matches(0x3a000000, 0x28000000)) return has_at(0, 5, 10);
    // Some atomic operations name a pair of registers by the first.
    return has_at(0, 5, 10, 16) ||
           (instruction.is_load_or_store() &&
            (instruction.destination() == kFirstScratch || instruction.second_source() == kFirstScratch));
}

}  // namespace

Instruction decode(uint32_t word, uint64_t address) {
    Instruction instruction{address, word};
    const auto with_distance = [&](Kind kind, int first, int count) {
        return Instruction{
            address, word, kind,
            address + sign_extended(instruction.bits(first, count), count) * kInstructionBytes};
    };
    if (instruction.matches(0x7c000000, 0x14000000))
        return with_distance(word >> 31 != 0 ? Kind::kCall : Kind::kJump, 0, 26);
    if (instruction.matches(0xff000000, 0x54000000) || instruction.matches(0x7e000000, 0x34000000))
        return with_distance(Kind::kConditionalJump, 5, 19);
    if (instruction.matches(0x7e000000, 0x36000000)) return with_distance(Kind::kBitJump, 5, 14);
    if (instruction.matches(0x3b000000, 0x18000000)) return with_distance(Kind::kLiteralLoad, 5, 19);
    if (instruction.matches(0x1f000000, 0x10000000)) {
        const uint64_t distance = sign_extended(instruction.bits(5, 19) << 2 | instruction.bits(29, 2), 21);
        return {address, word, Kind::kAddress,
                word >> 31 != 0 ? (address & ~uint64_t{0xfff}) + (distance << 12) : address + distance};
    }
    if (instruction.matches(0x1c000000, 0x14000000)) instruction.kind = kind_of_control(instruction);
    // paciasppc and pacibsppc, which sign with their own address.
    if (instruction.matches(0xfffffbff, 0xdac1a3fe)) instruction.kind = Kind::kImmovable;
    return instruction;
}

bool leaves_x17_unused(uint64_t pc, const ReadWord& read) {
    std::set<uint64_t> seen;
    for (std::vector<uint64_t> open{pc}; !open.empty();) {
        const uint64_t address = open.back();
        open.pop_back();
        if (!seen.insert(address).second) continue;
        const std::optional<uint32_t> word = read(address);
        if (!word || seen.size() > kMaxFollowedInstructions) return false;
        const Instruction instruction = decode(*word, address);
        if (only_writes_destination(instruction) && instruction.destination() == kSecondScratch) continue;
        if (may_name_x17(instruction)) return false;
        switch (instruction.kind) {
            case Kind::kCall:
            case Kind::kReturn:
            case Kind::kBreakpoint: break;
            case Kind::kJump: open.push_back(instruction.target); break;
            case Kind::kComputedJump: return false;
            case Kind::kConditionalJump:
            case Kind::kBitJump: open.insert(open.end(), {instruction.target, instruction.end()}); break;
            case Kind::kImmovable:
                if (instruction.word != kSystemCall) return false;
                [[fallthrough]];
            // That includes a computed call, as the one that finds a thread-local variable keeps x17.
            default: open.push_back(instruction.end());
        }
    }
    return true;
}

}  // namespace memreel::collector::a64
