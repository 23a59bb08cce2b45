#pragma once

// What the instructions around a return address say of a frame that has no unwind table. None of these
// faults, whatever the address: the kernel copies all that they read. So they are slow, and their results are
// cached.

#include <cstdint>
#include <optional>

#include "recorder/arch/x86_64/unwind_rule.hpp"

namespace memreel::recorder {

// Whether the instruction before the address is a call.
bool follows_call(uint64_t return_address);
// The function that this call names. There is none for a call through a pointer.
std::optional<uint64_t> direct_callee(uint64_t return_address);

// The exact rule, if the function does nothing after the call but take down its frame and return.
std::optional<UnwindRule> rule_from_epilogue(uint64_t return_address);

// The address of the nearest `mov rbp, rsp` before the return address. It may be an earlier function's.
std::optional<uint64_t> find_prologue(uint64_t return_address);

// The rule for a function that seems to keep a frame pointer.
inline UnwindRule guess_rule(uint64_t /*return_address*/) { return UnwindRule::guessed(); }

// Returns whether the table has the row for an address, after the search for it. It adds that of a signal
// frame, which musl lacks.
bool complete_row(uint64_t return_address, bool was_found, CallFrameTable& table);

// What a frame pointer points to.
struct FrameRecord {
    uint64_t caller_bp;
    uint64_t return_address;
};

// For code that always keeps a frame pointer. Unlike UnwindRule::guessed(), it lets the caller's frame lie
// on another stack at a lower address, as a goroutine's does.
inline UnwindRule frame_pointer_rule() { return UnwindRule(UnwindRule::Kind::kFromBp, 2, 2); }

}  // namespace memreel::recorder
