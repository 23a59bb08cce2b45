#include "recorder/unwind/dwarf_expression.hpp"

namespace memreel::recorder {
namespace {

std::optional<uint64_t> constant(uint8_t operation, DwarfReader& code, const Registers& registers) {
    constexpr uint8_t kLiteral0 = 0x30;
    constexpr uint8_t kBaseRegister0 = 0x70;
    constexpr uint8_t kAnyBaseRegister = 0x92;
    if (operation >= kLiteral0 && operation < kLiteral0 + 32) return operation - kLiteral0;
    if ((operation >= kBaseRegister0 && operation < kBaseRegister0 + 32) || operation == kAnyBaseRegister) {
        const uint64_t number =
            operation == kAnyBaseRegister ? code.unsigned_leb() : operation - kBaseRegister0;
        const std::optional<uint64_t> base =
            number < kRegisters ? registers[number] : read_special_register(number);
        return base ? std::optional(*base + code.signed_leb()) : std::nullopt;
    }
    switch (operation) {
        case 0x08: return code.byte();
        case 0x09: return code.fixed<int8_t>();
        case 0x0a: return code.fixed<uint16_t>();
        case 0x0b: return code.fixed<int16_t>();
        case 0x0c: return code.fixed<uint32_t>();
        case 0x0d: return code.fixed<int32_t>();
        case 0x03:
        case 0x0e:
        case 0x0f: return code.fixed<uint64_t>();
        case 0x10: return code.unsigned_leb();
        case 0x11: return code.signed_leb();
        default: return std::nullopt;
    }
}

std::optional<uint64_t> combine(uint8_t operation, uint64_t left, uint64_t right) {
    const auto signed_left = static_cast<int64_t>(left);
    const auto signed_right = static_cast<int64_t>(right);
    switch (operation) {
        case 0x1a: return left & right;
        case 0x1c: return left - right;
        case 0x1e: return left * right;
        case 0x21: return left | right;
        case 0x22: return left + right;
        case 0x24: return left << right % 64;
        case 0x25: return left >> right % 64;
        case 0x27: return left ^ right;
        case 0x29: return left == right;
        case 0x2a: return signed_left >= signed_right;
        case 0x2b: return signed_left > signed_right;
        case 0x2c: return signed_left <= signed_right;
        case 0x2d: return signed_left < signed_right;
        case 0x2e: return left != right;
        default: return std::nullopt;
    }
}

}  // namespace

std::optional<uint64_t> evaluate(DwarfReader code, uint64_t first, const Registers& registers,
                                 StackMemory& memory) {
    constexpr uint8_t kDereference = 0x06;
    constexpr uint8_t kDuplicate = 0x12;
    constexpr uint8_t kDrop = 0x13;
    constexpr uint8_t kAddConstant = 0x23;

    std::array<uint64_t, 16> stack{first};
    size_t size = 1;
    while (code.remaining() != 0) {
        if (size == 0 || size == stack.size()) return std::nullopt;
        uint64_t& top = stack[size - 1];
        const uint8_t operation = code.byte();
        if (const auto value = operation == kDuplicate ? top : constant(operation, code, registers)) {
            stack[size++] = *value;
        } else if (operation == kDereference) {
            if (!memory.read(top, top)) return std::nullopt;
        } else if (operation == kAddConstant) {
            top += code.unsigned_leb();
        } else if (operation == kDrop) {
            --size;
        } else {
            const auto result = size < 2 ? std::nullopt : combine(operation, stack[size - 2], top);
            if (!result) return std::nullopt;
            stack[--size - 1] = *result;
        }
    }
    return size == 0 || code.failed() ? std::nullopt : std::optional(stack[size - 1]);
}

}  // namespace memreel::recorder
