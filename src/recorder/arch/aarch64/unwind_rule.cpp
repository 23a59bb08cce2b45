#include "recorder/arch/aarch64/unwind_rule.hpp"

#include "recorder/unwind/eh_frame.hpp"

namespace memreel::recorder {

std::optional<UnwindRule> UnwindRule::of(Kind kind, const Layout& layout) {
    const auto& [cfa, return_address, saved_bp] = layout;
    if (cfa <= 0 || cfa % 16 != 0 || cfa / 16 >= 1 << 17) return std::nullopt;
    if (return_address < 0 || return_address >= cfa || return_address % 8 != 0) return std::nullopt;
    const int64_t place = (return_address / 8 <= INT8_MAX ? return_address : return_address - cfa) / 8;
    const int64_t bp_gap = return_address - saved_bp.value_or(return_address);
    if (place < INT8_MIN || (bp_gap & ~int64_t{0x18}) != 0 || (saved_bp && bp_gap == 0)) return std::nullopt;
    UnwindRule rule(kind);
    rule.bits_ |= cfa / 16 << 13 | static_cast<uint8_t>(place) << 5 | bp_gap;
    return rule;
}

UnwindRule UnwindRule::simplify(const CallFrameTable& table) {
    using Saved = RegisterRule::Kind;
    const auto& [cfa, registers] = table.row();
    const RegisterRule& return_address = registers[kReturnAddress];
    const RegisterRule& bp = registers[kFramePointer];
    if (return_address.kind == Saved::kUndefined) return UnwindRule(Kind::kOutermost);
    const bool is_usual = !table.is_signal_frame() && cfa.kind == Saved::kInRegister &&
                          (cfa.source == kStackPointer || cfa.source == kFramePointer) &&
                          return_address.kind == Saved::kAtOffset &&
                          (bp.kind == Saved::kAtOffset || bp.kind == Saved::kUnchanged) &&
                          registers[kStackPointer].kind == Saved::kUnchanged;
    if (!is_usual) return UnwindRule(Kind::kComplex);

    Layout layout{cfa.offset, int64_t{cfa.offset} + return_address.offset};
    if (bp.kind == Saved::kAtOffset) layout.saved_bp = layout.cfa + bp.offset;
    return of(cfa.source == kStackPointer ? Kind::kFromSp : Kind::kFromBp, layout)
        .value_or(UnwindRule(Kind::kComplex));
}

}  // namespace memreel::recorder
