// What a trace that began with an attach knows of the time before.
#pragma once

#include <string>
#include <string_view>

#include "store/trace.hpp"

namespace memreel::query {

// How the caveat of an attach begins if it has not listed malloc's blocks.
inline constexpr std::string_view kOldBlocksUnknown = "The blocks from before the attach are unknown";

// Whether the trace has that caveat. What looks like free space in malloc's heap may then be in use.
bool lacks_old_blocks(const store::Trace& trace);

// Names the heaps that have only the blocks from after an attach, as a clause. Empty if there are none. Only
// malloc's old blocks can be listed, so this goes for Python's small objects and for pools after any attach.
std::string describe_unlisted_heaps(const store::Trace& trace);

}  // namespace memreel::query
