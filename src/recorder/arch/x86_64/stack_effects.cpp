#include "recorder/arch/x86_64/stack_effects.hpp"

#include <algorithm>
#include <string_view>

#include "recorder/unwind/dwarf_reader.hpp"

namespace memreel::recorder {
namespace {

using Effect = StackEffect::Kind;

constexpr size_t kLongestInstruction = 15;
constexpr int kRsp = 4;
constexpr int kRbp = 5;

// What follows each opcode, in rows of 16. A capital letter means that a ModRM byte comes first.
//   n  nothing       b  a byte           w  two bytes      e  three bytes     a  an address of eight bytes
//   z  four bytes, or two with the prefix 66               v  the same, or eight with REX.W
//   p  the opcode is a prefix            x  the opcode is not valid
constexpr std::string_view kOneByteOperands =
    "NNNNbzxxNNNNbzxx"
    "NNNNbzxxNNNNbzxx"
    "NNNNbzpxNNNNbzpx"
    "NNNNbzpxNNNNbzpx"
    "pppppppppppppppp"
    "nnnnnnnnnnnnnnnn"
    "xxxNppppzZbBnnnn"
    "bbbbbbbbbbbbbbbb"
    "BZxBNNNNNNNNNNNN"
    "nnnnnnnnnnxnnnnn"
    "aaaannnnbznnnnnn"
    "bbbbbbbbvvvvvvvv"
    "BBwnxxBZenwnnbxn"
    "NNNNxxxnNNNNNNNN"
    "bbbbbbbbzzxbnnnn"
    "pnppnnNNnnnnnnNN";
// After the byte 0f.
constexpr std::string_view kTwoByteOperands =
    "NNNNxnnnnnxxxNnB"
    "NNNNNNNNNNNNNNNN"
    "NNNNxxxxNNNNNNNN"
    "nnnnnnxnxxxxxxxx"
    "NNNNNNNNNNNNNNNN"
    "NNNNNNNNNNNNNNNN"
    "NNNNNNNNNNNNNNNN"
    "BBBBNNNnNNNNNNNN"
    "zzzzzzzzzzzzzzzz"
    "NNNNNNNNNNNNNNNN"
    "nnnNBNxxnnnNBNNN"
    "NNNNNNNNNxBNNNNN"
    "NNBNBBBNnnnnnnnn"
    "NNNNNNNNNNNNNNNN"
    "NNNNNNNNNNNNNNNN"
    "NNNNNNNNNNNNNNNx";
static_assert(kOneByteOperands.size() == 256 && kTwoByteOperands.size() == 256);

class Instruction {
public:
    explicit Instruction(std::span<const uint8_t> code)
        : in_(code.data(), code.data() + std::min(code.size(), kLongestInstruction)) {
        const char operands = read_opcode();
        if (operands == 'x') in_.fail();
        if (operands < 'a') read_modrm();
        // Of these two groups, only `test` has an immediate.
        const bool is_test = map_ == 0 && (opcode_ & 0xfe) == 0xf6 && extension() <= 1;
        read_immediate(is_test ? (opcode_ == 0xf6 ? 'b' : 'z') : static_cast<char>(operands | 0x20));
        length_ = static_cast<uint8_t>(in_.position() - code.data());
    }

    StackEffect effect() const {
        if (in_.failed()) return {};
        if (map_ == 0) return one_byte_effect();
        if (map_ == 1 && (opcode_ & 0xf0) == 0x80) return as(Effect::kBranch, immediate_);
        return as(map_ == 1 && opcode_ == 0x05 ? Effect::kSystemCall : Effect::kNone);
    }

private:
    // Returns its letter in the tables.
    char read_opcode() {
        for (opcode_ = in_.byte(); kOneByteOperands[opcode_] == 'p'; opcode_ = in_.byte()) {
            is_short_ = is_short_ || opcode_ == 0x66;
            rex_ = (opcode_ & 0xf0) == 0x40 ? opcode_ : 0;
        }
        if (opcode_ == 0x0f) {
            opcode_ = in_.byte();
            map_ = opcode_ == 0x38 ? 2 : opcode_ == 0x3a ? 3 : 1;
            if (map_ != 1) opcode_ = in_.byte();
        } else if (opcode_ == 0xc5 || opcode_ == 0xc4 || opcode_ == 0x62) {
            // The two forms of VEX, and EVEX.
            const uint8_t first = in_.byte();
            map_ = opcode_ == 0xc5 ? 1 : std::max(first & 7, 1);
            in_.skip(opcode_ == 0xc5 ? 0 : opcode_ == 0xc4 ? 1 : 2);
            opcode_ = in_.byte();
        }
        if (map_ > 1) return map_ == 3 ? 'B' : 'N';
        return (map_ == 0 ? kOneByteOperands : kTwoByteOperands)[opcode_];
    }

    void read_modrm() {
        modrm_ = in_.byte();
        if (mode() == 3) return;
        const int base = (modrm_ & 7) == kRsp ? in_.byte() & 7 : modrm_ & 7;
        if (mode() == 1) displacement_ = in_.fixed<int8_t>();
        if (mode() == 2 || (mode() == 0 && base == kRbp)) displacement_ = in_.fixed<int32_t>();
    }

    void read_immediate(char letter) {
        const bool is_wide = (rex_ & 8) != 0;
        if (letter == 'a' || (letter == 'v' && is_wide)) {
            in_.skip(8);
        } else if (letter == 'z' || letter == 'v') {
            immediate_ = is_short_ && !is_wide ? in_.fixed<int16_t>() : in_.fixed<int32_t>();
        } else if (letter == 'b') {
            immediate_ = in_.fixed<int8_t>();
        } else if (letter != 'n') {
            in_.skip(letter == 'w' ? 2 : 3);
        }
    }

    int mode() const { return modrm_ >> 6; }
    int extension() const { return modrm_ >> 3 & 7; }
    // The two registers that a ModRM byte names. The second is a base of an address unless mode() is 3.
    int first_register() const { return extension() | (rex_ & 4) << 1; }
    int second_register() const { return (modrm_ & 7) | (rex_ & 1) << 3; }

    StackEffect as(Effect kind, int32_t amount = 0) const { return {kind, length_, amount}; }

    StackEffect one_byte_effect() const {
        if ((opcode_ & 0xf0) == 0x50) {
            const bool pushes = opcode_ < 0x58;
            const int target = (opcode_ & 7) | (rex_ & 1) << 3;
            if (target == kRbp) return as(pushes ? Effect::kPushBp : Effect::kPopBp);
            return target == kRsp && !pushes ? as(Effect::kLoseSp) : as(Effect::kAddToSp, pushes ? -8 : 8);
        }
        if ((opcode_ & 0xf0) == 0x70 || (opcode_ & 0xfc) == 0xe0) return as(Effect::kBranch, immediate_);
        switch (opcode_) {
            case 0x68:  // push an immediate
            case 0x6a:
            case 0x9c: return as(Effect::kAddToSp, -8);  // pushf
            case 0x8f:                                   // pop to memory
            case 0x9d: return as(Effect::kAddToSp, 8);   // popf
            case 0xc3: return as(Effect::kReturn);
            case 0xc8: return as(Effect::kLoseSp);  // enter
            case 0xc9: return as(Effect::kLeave);
            case 0xe8: return as(Effect::kCall);
            case 0xe9:
            case 0xeb: return as(Effect::kJump, immediate_);
            case 0xc2:                            // a return that pops arguments
            case 0xcc:                            // int3
            case 0xf4: return as(Effect::kTrap);  // hlt
            case 0xff:
                if (extension() == 6) return as(Effect::kAddToSp, -8);
                if (extension() == 4) return as(Effect::kIndirectJump);
                return as(extension() == 2 ? Effect::kCall : Effect::kNone);
            default: return arithmetic_effect();
        }
    }

    StackEffect arithmetic_effect() const {
        constexpr int kAdd = 0;
        constexpr int kSubtract = 5;
        constexpr int kCompare = 7;
        if (opcode_ == 0x81 || opcode_ == 0x83) {
            if (mode() != 3 || second_register() != kRsp || extension() == kCompare) return as(Effect::kNone);
            if (extension() != kAdd && extension() != kSubtract) return as(Effect::kLoseSp);
            return as(Effect::kAddToSp, extension() == kAdd ? immediate_ : -immediate_);
        }
        if (opcode_ == 0x8d && first_register() == kRsp) {  // lea
            const bool is_from_bp = mode() != 0 && second_register() == kRbp;
            return is_from_bp ? as(Effect::kSpFromBp, displacement_) : as(Effect::kLoseSp);
        }
        const bool moves = opcode_ == 0x89 || opcode_ == 0x8b;
        // These are add, or, adc, sbb, and, sub and xor. In all, a bit of the opcode gives the direction.
        if (!moves && (opcode_ >= 0x38 || (opcode_ & 5) != 1)) return as(Effect::kNone);
        const int second = mode() == 3 ? second_register() : -1;
        const int to = (opcode_ & 2) != 0 ? first_register() : second;
        const int from = (opcode_ & 2) != 0 ? second : first_register();
        if (to == kRsp) return as(moves && from == kRbp ? Effect::kSpFromBp : Effect::kLoseSp);
        return as(moves && to == kRbp && from == kRsp ? Effect::kBpFromSp : Effect::kNone);
    }

    DwarfReader in_;
    int map_ = 0;  // which table of opcodes: 0 for one byte, and else as VEX numbers them
    uint8_t opcode_ = 0;
    uint8_t rex_ = 0;
    uint8_t modrm_ = 0;
    uint8_t length_ = 0;
    bool is_short_ = false;
    int32_t displacement_ = 0;
    int32_t immediate_ = 0;
};

}  // namespace

StackEffect decode_stack_effect(std::span<const uint8_t> code) { return Instruction(code).effect(); }

}  // namespace memreel::recorder
