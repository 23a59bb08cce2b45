#include "recorder/arch/x86_64/unwind_rule.hpp"

#include <optional>

#include "recorder/unwind/eh_frame.hpp"

namespace memreel::recorder {
namespace {

using Saved = RegisterRule::Kind;

// A positive number of bytes as whole words, if that fits in a field of so many bits.
std::optional<uint32_t> words(int64_t bytes, int bits) {
    if (bytes <= 0 || bytes % 8 != 0 || bytes / 8 >= int64_t{1} << bits) return std::nullopt;
    return bytes / 8;
}

// The offset in an expression that starts with "rbp + offset".
std::optional<int64_t> offset_from_bp(DwarfReader& code) {
    if (code.byte() != 0x70 + kFramePointer) return std::nullopt;
    return code.signed_leb();
}

UnwindRule realigned(const RegisterRule& cfa, const RegisterRule& bp) {
    constexpr uint8_t kDereference = 0x06;
    DwarfReader cfa_code = cfa.expression();
    DwarfReader bp_code = bp.kind == Saved::kAtExpression ? bp.expression() : DwarfReader();
    const auto offset = words(-offset_from_bp(cfa_code).value_or(0), 20);
    const bool usual = offset && cfa_code.byte() == kDereference && cfa_code.remaining() == 0 &&
                       offset_from_bp(bp_code) == 0 && bp_code.remaining() == 0;
    return usual ? UnwindRule(UnwindRule::Kind::kRealigned, *offset) : UnwindRule(UnwindRule::Kind::kComplex);
}

}  // namespace

UnwindRule UnwindRule::simplify(const CallFrameTable& table) {
    const auto& [cfa, registers] = table.row();
    const RegisterRule& return_address = registers[kReturnAddress];
    if (return_address.kind == Saved::kUndefined) return UnwindRule(Kind::kOutermost);
    if (table.is_signal_frame() || return_address.kind != Saved::kAtOffset || return_address.offset != -8 ||
        registers[kStackPointer].kind != Saved::kUnchanged) {
        return UnwindRule(Kind::kComplex);
    }
    const RegisterRule& bp = registers[kFramePointer];
    if (cfa.kind == Saved::kIsExpression) return realigned(cfa, bp);

    const auto offset = words(cfa.offset, 20);
    const auto bp_slot = bp.kind == Saved::kAtOffset    ? words(-int64_t{bp.offset}, 8)
                         : bp.kind == Saved::kUnchanged ? std::optional(0U)
                                                        : std::nullopt;
    if (!offset || !bp_slot || (cfa.source != kStackPointer && cfa.source != kFramePointer))
        return UnwindRule(Kind::kComplex);
    return UnwindRule(cfa.source == kStackPointer ? Kind::kFromSp : Kind::kFromBp, *offset, *bp_slot);
}

}  // namespace memreel::recorder
