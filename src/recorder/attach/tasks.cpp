// What the recorder does on a borrowed thread: see ring/errand.hpp. No handler can run, and the other
// threads are usually stopped.

#include <algorithm>

#include "recorder/attach/entry_hooks.hpp"
#include "recorder/hooks/process_hooks.hpp"
#include "recorder/patched/patched_modules.hpp"
#include "recorder/python/interpreter.hpp"
#include "recorder/session/reentrancy_guard.hpp"
#include "recorder/snapshot/crash_handler.hpp"
#include "recorder/unwind/process_sources.hpp"

namespace memreel::recorder {
namespace {

using ring::Outcome;

void end_attached() {
    stop_watching_crashes();
    session.detach();
}

Outcome begin_attached(const ring::Briefing& briefing) {
    if (session.is_listened_to()) return Outcome::kRecordedAlready;
    for (size_t call = 0; call < forbidden_calls.size(); ++call) {
        if (briefing.forbidden_calls[call]) forbidden_calls[call] = true;
    }
    if (briefing.locks_memory) new_mappings_are_locked = true;
    // The last collector may have been killed.
    end_attached();
    prepare_for_patches(briefing.libc_malloc_begin, briefing.libc_malloc_end);
    // It is left from an earlier session. The collector clears those of the other threads.
    local.gap = 0;
    // Stacks may have been unmapped while no hook saw it.
    note_unreadable(0, 0);
    if (!session.attach(briefing.session)) return Outcome::kNoSession;
    grant_slots(briefing.slot_wishes);
    watch_process();
    watch_crashes();
    if (const ReentrancyGuard guard; guard) python::look_for_interpreter();
    return Outcome::kDone;
}

}  // namespace

extern "C" MEMREEL_EXPORT void memreel_do_task(const ring::Briefing* briefing, ring::Report* report) {
    *report = {Outcome::kDone, reinterpret_cast<uint64_t>(&attach_state)};
    report->errno_address = reinterpret_cast<uint64_t>(&errno);
    local.is_borrowed = true;
    if (local.activity != Activity::kProgram) {
        report->outcome = Outcome::kInRecorder;
    } else if (briefing->task == ring::Task::kBegin) {
        report->outcome = begin_attached(*briefing);
    } else {
        end_attached();
    }
    local.is_borrowed = false;
}

}  // namespace memreel::recorder
