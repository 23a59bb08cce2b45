#pragma once

#include "recorder/arch/unwinding.hpp"
#include "recorder/unwind/rule_cache.hpp"

namespace memreel::recorder {

// Whether a function without an unwind table can be seen to keep a frame pointer. Following the register of
// one that does not would lead to garbage or, worse, silently skip its caller. `rules` has the earlier
// verdicts.
bool shows_frame_pointer(Caller at, const RuleCache& rules);

}  // namespace memreel::recorder
