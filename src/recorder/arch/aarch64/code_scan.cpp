#include "recorder/unwind/fallbacks/code_scan.hpp"

namespace memreel::recorder {

// Compilers keep frame records here, so the usual fallbacks serve.
std::optional<UnwindRule> scan_for_rule(const Caller& /*at*/, bool /*is_interrupted*/,
                                        std::span<const uint8_t> /*code*/, RuleTest /*leads_to_caller*/) {
    return std::nullopt;
}

}  // namespace memreel::recorder
