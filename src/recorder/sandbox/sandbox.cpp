#include "recorder/sandbox/sandbox.hpp"

#include "recorder/linking/libc.hpp"
#include "recorder/safe_read.hpp"
#include "recorder/session/reentrancy_guard.hpp"
#include "ring/own_calls.hpp"

namespace memreel::recorder {
namespace {

using ring::kOwnCalls;

bool is_fatal(const sock_fprog& filter, const ring::OwnCall& call) {
    return ring::is_fatal(ring::action_for({filter.filter, filter.len}, call, kAuditArch));
}

// Whether the kernel would refuse the filter without looking at its instructions. A program may pass a bad
// address to learn whether there is seccomp.
bool is_malformed(const sock_fprog* filter) {
    // Under an earlier filter it may not be possible to tell.
    if (forbidden_calls[SYS_rt_sigprocmask]) return false;
    const auto is_bad = [](const void* address) { return !is_readable(reinterpret_cast<uint64_t>(address)); };
    return is_bad(filter) || is_bad(&filter->filter) || filter->len == 0 || filter->len > BPF_MAXINSNS ||
           is_bad(filter->filter) || is_bad(filter->filter + filter->len - 1);
}

void say(std::string_view caveat) {
    if (const ReentrancyGuard guard; guard) guard->ring.write_with_text(Kind::kCaveat, 0, {}, {caveat});
}

}  // namespace

long enter_sandbox(const sock_fprog* filter, long number, const std::array<long, 3>& arguments) {
    if (filter != nullptr && is_malformed(filter))
        return raw_system_call(number, arguments[0], arguments[1], arguments[2]);
    make_room_for_sandbox();
    if (filter == nullptr)
        say("A thread asked for the strict mode of seccomp, in which its events are lost.");
    const bool clock_needs_call = prepare_clock_for_sandbox();
    const bool was_confined = is_confined();
    // The calls are forbidden before the filter goes on, as it may apply to all threads at once.
    std::array<bool, kOwnCalls.size()> added{};
    for (size_t i = 0; i < added.size(); ++i) {
        added[i] = (filter == nullptr || is_fatal(*filter, kOwnCalls[i])) &&
                   !forbidden_calls[kOwnCalls[i].number].exchange(true);
    }
    const auto is_killed_for = [&](const ring::OwnCall& call) { return is_fatal(*filter, call); };
    if (filter != nullptr && std::ranges::any_of(ring::kCodeWritingCalls, is_killed_for))
        may_not_write_code = true;
    const long result = raw_system_call(number, arguments[0], arguments[1], arguments[2]);
    for (size_t i = 0; i < added.size(); ++i) {
        if (added[i] && result < 0) forbidden_calls[kOwnCalls[i].number] = false;
    }
    if (filter != nullptr && clock_needs_call && forbidden_calls[SYS_clock_gettime])
        say("A seccomp filter forbids reading the clock. From then on the times of events may stand still.");
    if (filter == nullptr) {
        // Not even the clock may be read.
        if (result == 0) local.activity = Activity::kUnrecordable;
    } else if (is_confined() && !was_confined) {
        say("A seccomp filter forbids system calls that the recorder uses. From then on stacks may stop "
            "early, new threads and children may be missing, and programs that it runs are not recorded.");
    }
    return result;
}

bool is_confined() {
    return std::ranges::any_of(kOwnCalls, [](const ring::OwnCall& call) {
        return call.need == ring::Need::kRequired && forbidden_calls[call.number];
    });
}

}  // namespace memreel::recorder
