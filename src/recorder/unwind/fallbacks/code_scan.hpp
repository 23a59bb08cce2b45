#pragma once

// Works out the rule of a frame that has no unwind table from the instructions of its function. This is for
// compiled code that keeps no frame pointer either, as musl's. Each processor has its own in arch/.

#include <cstdint>
#include <optional>
#include <span>

#include "recorder/unwind/eh_frame.hpp"

namespace memreel::recorder {

// Whether the rule leads from the frame to a real caller. It sorts out the wrong ones among several readings.
using RuleTest = bool (*)(const Caller& at, UnwindRule rule);

// `code` is the segment that holds the frame's instruction, and must stay mapped. If a signal has interrupted
// the frame, `at.pc` is one more than that instruction's address.
std::optional<UnwindRule> scan_for_rule(const Caller& at, bool is_interrupted, std::span<const uint8_t> code,
                                        RuleTest leads_to_caller);

}  // namespace memreel::recorder
