// How much of its program a trace covers, so that no answer passes for more than it is.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "store/trace.hpp"

namespace memreel::query {

// Why the trace is not the whole recording, as a clause: `it was cut short, and ends at 1.250 s`.
// Empty if it is whole.
std::string why_incomplete(const store::Trace& trace);

// The same in a word or two: `complete`, `recording`, `stopped`, `cut short`, `lost events` or `damaged`.
std::string_view state_of(const store::Trace& trace);

// Whether the process is known to have started other processes or programs.
bool has_children(const store::Trace& trace);

bool is_being_recorded(const store::Trace& trace);

// How many seconds of a running program are not in its trace yet, by this machine's clock.
double seconds_behind(const store::Trace& trace);

// Events reach the file up to about a second after they happen. This waits, for a few seconds at most, until
// a trace that is being recorded has all up to the time of the call.
void wait_until_current(const std::string& path);

// The caveats of one kind, also from a trace that was written before caveats had kinds.
std::vector<std::string> caveats_of(const store::Trace& trace, CaveatKind kind);

// What it means for the figures that the trace is sampled.
std::string describe_sampling(const store::Trace& trace);

// Throws for a sampled trace. `question` is what cannot be answered from one, such as `a map of a heap`.
void require_every_block(const store::Trace& trace, std::string_view question);

}  // namespace memreel::query
