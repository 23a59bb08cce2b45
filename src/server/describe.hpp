#pragma once

// The JSON that several routes share. Texts are cut, so that no trace can make an answer large.

#include "query/seek/moment.hpp"
#include "query/sites/stacks.hpp"
#include "server/json.hpp"

namespace memreel::server {

// What the lists of one answer may take together, out of its megabyte.
inline constexpr size_t kMaxListBytes = 800'000;

// At most `most` bytes and an ellipsis.
std::string clipped(std::string_view text, size_t most = 300);
// A function's short name.
std::string brief(std::string_view function);

// `allocation site ← caller`. The allocation site alone may be the one function of a program's own allocator.
std::string site_text(const store::Trace& trace, std::span<const store::Location> callers);
inline constexpr size_t kSiteCallers = 2;

// As a string, since JavaScript's numbers are too short.
Json address_json(uint64_t address);
// {event, seconds}
Json moment_json(const store::Trace& trace, const query::Moment& moment);
// {frames: [{name, whole, file, line, wrapper}], omitted}, innermost first.
Json stack_json(const store::Trace& trace, StackId stack, size_t most_bytes);
// {name, command, state, ending, problem, bytes, seconds, events, peak_bytes}
Json summary_json(const store::Trace& trace);

}  // namespace memreel::server
