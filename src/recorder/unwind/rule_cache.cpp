#include "recorder/unwind/rule_cache.hpp"

#include <optional>

namespace memreel::recorder {
namespace {

using Saved = RegisterRule::Kind;

std::optional<uint32_t> words(int64_t bytes, int bits) {
    if (bytes <= 0 || bytes % 8 != 0 || bytes / 8 >= int64_t{1} << bits) return std::nullopt;
    return bytes / 8;
}

// The offset in an expression that starts with "rbp + offset".
std::optional<int64_t> offset_from_bp(DwarfReader& code) {
    if (code.byte() != 0x70 + kRbp) return std::nullopt;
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
    const auto& [cfa, registers] = table.rules();
    const RegisterRule& return_address = registers[kReturnAddress];
    if (return_address.kind == Saved::kUndefined) return UnwindRule(Kind::kOutermost);
    if (table.is_signal_frame() || return_address.kind != Saved::kAtOffset || return_address.offset != -8 ||
        registers[kRsp].kind != Saved::kUnchanged) {
        return UnwindRule(Kind::kComplex);
    }
    const RegisterRule& bp = registers[kRbp];
    if (cfa.kind == Saved::kIsExpression) return realigned(cfa, bp);

    const auto offset = words(cfa.offset, 20);
    const auto bp_slot = bp.kind == Saved::kAtOffset    ? words(-int64_t{bp.offset}, 8)
                         : bp.kind == Saved::kUnchanged ? std::optional(0U)
                                                        : std::nullopt;
    if (!offset || !bp_slot || (cfa.source != kRsp && cfa.source != kRbp)) return UnwindRule(Kind::kComplex);
    return UnwindRule(cfa.source == kRsp ? Kind::kFromSp : Kind::kFromBp, *offset, *bp_slot);
}

void RuleCache::add(uint64_t address, UnwindRule rule) {
    if (address >> (64 - UnwindRule::kBits + kSetBits) != 0) return;
    uint64_t entry = address >> kSetBits << UnwindRule::kBits | rule.bits_;
    for (std::atomic<uint64_t>& way : sets_[set_of(address)]) {
        entry = way.exchange(entry, std::memory_order_acq_rel);
        if (entry == 0) break;
    }
}

void RuleCache::clear() {
    for (auto& set : sets_) {
        for (std::atomic<uint64_t>& way : set) {
            // Reading first leaves untouched pages untouched.
            if (way.load(std::memory_order_relaxed) != 0) way.store(0, std::memory_order_relaxed);
        }
    }
}

}  // namespace memreel::recorder
