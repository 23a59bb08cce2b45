#include "recorder/unwind/eh_frame.hpp"

namespace memreel::recorder {
namespace {

using Kind = RegisterRule::Kind;

enum Operation : uint8_t {
    kNop,
    kSetLocation,
    kAdvance1,
    kAdvance2,
    kAdvance4,
    kOffsetExtended,
    kRestoreExtended,
    kUndefined,
    kSameValue,
    kRegister,
    kRememberState,
    kRestoreState,
    kDefineCfa,
    kDefineCfaRegister,
    kDefineCfaOffset,
    kDefineCfaExpression,
    kExpression,
    kOffsetExtendedSigned,
    kDefineCfaSigned,
    kDefineCfaOffsetSigned,
    kValueOffset,
    kValueOffsetSigned,
    kValueExpression,
    kNegateSigningWithPc = 0x2c,
    kNegateSigning = 0x2d,
    kArgumentsSize = 0x2e,
    kNegativeOffset = 0x2f,
    // These three hold an operand in their low six bits.
    kAdvance = 0x40,
    kOffset = 0x80,
    kRestore = 0xc0,
};

RegisterRule expression_rule(Kind kind, DwarfReader& in) {
    const DwarfReader code = in.block(in.unsigned_leb());
    return {.kind = kind, .code_size = static_cast<uint32_t>(code.remaining()), .code = code.position()};
}

uint8_t register_number(DwarfReader& in) {
    const uint64_t number = in.unsigned_leb();
    return number < kRegisters ? number : kRegisters;
}

// The entry that starts last at or before the address, by the header's sorted table.
const uint8_t* search_table(DwarfReader in, uint64_t address) {
    constexpr uint8_t kFourBytesFromHeader = 0x3b;
    const uint8_t* header = in.position();
    const auto [version, frame_encoding, count_encoding, table_encoding] = in.fixed<std::array<uint8_t, 4>>();
    in.pointer(frame_encoding);
    const uint64_t count = in.pointer(count_encoding);
    if (version != 1 || table_encoding != kFourBytesFromHeader || count > in.remaining() / 8) return nullptr;

    const auto column = [&](uint64_t row, size_t which) {
        int32_t offset = 0;
        std::memcpy(&offset, in.position() + 8 * row + 4 * which, sizeof offset);
        return reinterpret_cast<uint64_t>(header) + offset;
    };
    uint64_t low = 0;
    for (uint64_t high = count; low < high;) {
        const uint64_t middle = (low + high) / 2;
        if (column(middle, 0) <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low == 0 ? nullptr : reinterpret_cast<const uint8_t*>(column(low - 1, 1));
}

}  // namespace

DwarfReader CallFrameTable::entry_at(const uint8_t* position) const {
    if (position < begin_ || position >= end_) return {};
    DwarfReader in(position, end_);
    return in.block(in.fixed<uint32_t>());
}

bool CallFrameTable::find(uint64_t address, const uint8_t* header, const uint8_t* begin, const uint8_t* end) {
    return header >= begin && header < end &&
           find_in(address, search_table({header, end}, address), begin, end);
}

bool CallFrameTable::find_in(uint64_t address, const uint8_t* entry, const uint8_t* begin,
                             const uint8_t* end) {
    begin_ = begin;
    end_ = end;
    DwarfReader in = entry_at(entry);
    const auto here = reinterpret_cast<uint64_t>(in.position());
    if (!read_common(entry_at(reinterpret_cast<const uint8_t*>(here - in.fixed<uint32_t>())))) return false;
    const uint64_t start = in.pointer(common_.pointer_encoding);
    return run_function(in, start, address);
}

bool CallFrameTable::find_in_copy(uint64_t offset, uint64_t entry,
                                  bool (*copy)(void* to, uint64_t from, size_t bytes)) {
    size_t used = 0;
    const auto copy_entry = [&](uint64_t from) {
        uint32_t length = 0;
        uint8_t* to = copies_.data() + used;
        if (!copy(&length, from, sizeof length) || length > copies_.size() - used ||
            !copy(to, from + sizeof length, length)) {
            return DwarfReader();
        }
        used += length;
        return DwarfReader(to, to + length);
    };
    DwarfReader in = copy_entry(entry);
    if (!read_common(copy_entry(entry + sizeof(uint32_t) - in.fixed<uint32_t>()))) return false;
    // The start may be relative to where the original lies, so it means nothing here.
    in.pointer(common_.pointer_encoding);
    return run_function(in, 0, offset);
}

// `in` is an FDE from its function's size on.
bool CallFrameTable::run_function(DwarfReader in, uint64_t start, uint64_t address) {
    const uint64_t size = in.pointer(common_.pointer_encoding & 0x0f);
    if (common_.has_augmentation) in.skip(in.unsigned_leb());
    if (address - start >= size || !run(in, start, address)) return false;
    if (common_.return_column != kReturnAddress) move_return_address();
    return row_.cfa.kind != Kind::kUnchanged;
}

// The column is that of a link register. The call has overwritten that, so the caller's value is unknown.
void CallFrameTable::move_return_address() {
    RegisterRule& link = row_.registers[common_.return_column];
    row_.registers[kReturnAddress] =
        link.kind == Kind::kUnchanged ? RegisterRule{Kind::kInRegister, common_.return_column} : link;
    link = {Kind::kInRegister, kRegisters};
}

bool CommonEntry::read(DwarfReader& in) {
    if (in.fixed<uint32_t>() != 0) return false;
    const uint8_t version = in.byte();
    DwarfReader augmentation = in;
    while (in.byte() != 0) {
    }
    code_alignment = in.unsigned_leb();
    data_alignment = in.signed_leb();
    const uint64_t column = version == 1 ? in.byte() : in.unsigned_leb();
    if (column >= kRegisters) return false;
    return_column = column;

    pointer_encoding = 0;
    is_signal_frame = has_augmentation = false;
    DwarfReader data;
    while (const uint8_t letter = augmentation.byte()) {
        if (letter == 'z') {
            has_augmentation = true;
            data = in.block(in.unsigned_leb());
        }
        if (!has_augmentation) return false;
        if (letter == 'R') pointer_encoding = data.byte();
        if (letter == 'P') data.pointer(data.byte() & 0x0f);
        if (letter == 'L') data.byte();
        if (letter == 'S') is_signal_frame = true;
    }
    return true;
}

bool CallFrameTable::read_common(DwarfReader in) {
    if (!common_.read(in)) return false;
    initial_ = row_ = {};
    remembered_count_ = 0;
    if (!run(in, 0, UINT64_MAX)) return false;
    initial_ = row_;
    return true;
}

bool CallFrameTable::run(DwarfReader in, uint64_t location, uint64_t address) {
    while (in.remaining() != 0 && location <= address) {
        const uint8_t operation = in.byte();
        const uint8_t operand = operation & 0x3f;
        switch (operation >= kAdvance ? operation - operand : operation) {
            case kAdvance: location += operand * common_.code_alignment; break;
            case kAdvance1: location += in.byte() * common_.code_alignment; break;
            case kAdvance2: location += in.fixed<uint16_t>() * common_.code_alignment; break;
            case kAdvance4: location += in.fixed<uint32_t>() * common_.code_alignment; break;
            case kSetLocation: location = in.pointer(common_.pointer_encoding); break;
            case kOffset: rule_of(operand) = {Kind::kAtOffset, 0, factored(in.unsigned_leb())}; break;
            case kRestore: restore(operand); break;
            default: run_extended(operation, in);
        }
    }
    return !in.failed();
}

void CallFrameTable::restore(uint64_t number) {
    if (number < kRegisters) row_.registers[number] = initial_.registers[number];
}

void CallFrameTable::run_extended(uint8_t operation, DwarfReader& in) {
    RegisterRule& cfa = row_.cfa;
    switch (operation) {
        // The signature is taken off every return address, whether or not it has one.
        case kNegateSigningWithPc:
        case kNegateSigning:
        case kNop: return;
        case kArgumentsSize: in.unsigned_leb(); return;
        case kRestoreExtended: return restore(in.unsigned_leb());
        case kRememberState:
            if (remembered_count_ == remembered_.size()) return in.fail();
            remembered_[remembered_count_++] = row_;
            return;
        case kRestoreState:
            if (remembered_count_ == 0) return in.fail();
            row_ = remembered_[--remembered_count_];
            return;
        case kDefineCfa:
            cfa = {Kind::kInRegister, register_number(in), static_cast<int32_t>(in.unsigned_leb())};
            return;
        case kDefineCfaSigned:
            cfa = {Kind::kInRegister, register_number(in), factored(in.signed_leb())};
            return;
        // DWARF allows these three only while the CFA is a register plus an offset. Assembly uses them after
        // an expression too, and relies on what libgcc does: the register and the offset outlast it.
        case kDefineCfaRegister: cfa = {Kind::kInRegister, register_number(in), cfa.offset}; return;
        case kDefineCfaOffset: cfa.offset = static_cast<int32_t>(in.unsigned_leb()); return;
        case kDefineCfaOffsetSigned: cfa.offset = factored(in.signed_leb()); return;
        case kDefineCfaExpression: {
            const int32_t offset = cfa.offset;
            cfa = expression_rule(Kind::kIsExpression, in);
            cfa.offset = offset;
            return;
        }
        default: break;
    }
    RegisterRule& rule = rule_of(in.unsigned_leb());
    switch (operation) {
        case kOffsetExtended: rule = {Kind::kAtOffset, 0, factored(in.unsigned_leb())}; return;
        case kOffsetExtendedSigned: rule = {Kind::kAtOffset, 0, factored(in.signed_leb())}; return;
        case kNegativeOffset: rule = {Kind::kAtOffset, 0, factored(0 - in.unsigned_leb())}; return;
        case kValueOffset: rule = {Kind::kIsOffset, 0, factored(in.unsigned_leb())}; return;
        case kValueOffsetSigned: rule = {Kind::kIsOffset, 0, factored(in.signed_leb())}; return;
        case kUndefined: rule = {Kind::kUndefined}; return;
        case kSameValue: rule = {}; return;
        case kRegister: rule = {Kind::kInRegister, register_number(in)}; return;
        case kExpression: rule = expression_rule(Kind::kAtExpression, in); return;
        case kValueExpression: rule = expression_rule(Kind::kIsExpression, in); return;
        default: return in.fail();
    }
}

}  // namespace memreel::recorder
