#pragma once

// How the commands word moments and places in code. All results are safe to print to a terminal.

#include "query/processes/process_diff.hpp"
#include "query/seek/cursor.hpp"
#include "query/sites/stacks.hpp"

namespace memreel::cli {

// `1.250 s, @12345`
std::string describe_stamp(const store::Trace& trace, Ticks time, uint64_t event);
// `the peak (1.250 s, @12345)`, for the expression that the user typed.
std::string describe_moment(const store::Trace& trace, std::string_view expression,
                            const query::Moment& moment);

// `./server --port 80`, or `a fork of ./server --port 80`. A long command is cut.
std::string describe_process(const query::ProcessLabel& process);

// `level.cpp:42`, or nothing without a file.
std::string describe_line(std::string_view file, uint32_t line);
// `load_level (level.cpp:42)`
std::string describe_location(const store::Trace& trace, const store::Location& location);
// The functions that a stack starts with in any program, as patterns.
const std::vector<std::string>& startup_functions();
// A line for each of the callers that SiteNames gives, as far as `main` or the start of the thread.
std::vector<std::string> describe_callers(const store::Trace& trace,
                                          std::span<const store::Location> callers);

}  // namespace memreel::cli
