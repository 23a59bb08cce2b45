// How much of its program a trace covers, so that no answer passes for more than it is.
#pragma once

#include <string>
#include <string_view>

#include "store/trace.hpp"

namespace memreel::query {

// Why the trace is not the whole recording, as a clause: `it was cut short, and ends at 1.250 s`.
// Empty if it is whole.
std::string why_incomplete(const store::Trace& trace);

// The same in a word or two: `complete`, `recording`, `stopped`, `cut short`, `lost events` or `damaged`.
std::string_view state_of(const store::Trace& trace);

// What it means for the figures that the trace is sampled.
std::string describe_sampling(const store::Trace& trace);

// Throws for a sampled trace. `question` is what cannot be answered from one, such as `a map of a heap`.
void require_every_block(const store::Trace& trace, std::string_view question);

}  // namespace memreel::query
