#include "query/summary/coverage.hpp"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "base/format.hpp"
#include "model/sampling.hpp"

namespace memreel::query {

std::string describe_sampling(const store::Trace& trace) {
    const uint64_t gap = trace.process().sample_gap;
    const auto error_of = [&](uint64_t bytes) {
        return fmt::format("{} of {}", format_percent(sampling_error(gap, bytes), bytes),
                           format_bytes(bytes));
    };
    return fmt::format(
        "about one block for every {} allocated was kept. Figures are estimates, with a standard error of up "
        "to {} and {}",
        format_bytes(gap), error_of(16 * gap), error_of(2048 * gap));
}

std::string why_incomplete(const store::Trace& trace) {
    const store::Tail& tail = trace.storage().tail();
    const std::string until = format_seconds(trace.seconds(trace.duration()));
    if (tail.kind == store::Tail::Kind::kDamaged) {
        return fmt::format("it is damaged at byte {}, and only what comes before is used ({})", tail.offset,
                           tail.problem);
    }
    if (is_being_recorded(trace)) {
        return fmt::format("it is still being recorded, and is current up to {}, which was {:.1f} s ago",
                           format_seconds(trace.seconds(trace.current_until())), seconds_behind(trace));
    }
    if (!trace.ending()) return "it was cut short, and ends at " + until;
    if (trace.ending()->lost_events > 0 && trace.events() == 0) return "nothing could be recorded";
    if (trace.ending()->lost_events > 0)
        return "the recording lost " + counted(trace.ending()->lost_events, "event");
    if (!trace.complete())
        return fmt::format("the recording was stopped at {}, before the program ended", until);
    if (!tail.has_writer && store::is_cut(trace.storage()))
        return "it was cut short after the last event, and may lack symbols";
    return "";
}

std::string_view state_of(const store::Trace& trace) {
    const store::Tail& tail = trace.storage().tail();
    if (tail.kind == store::Tail::Kind::kDamaged) return "damaged";
    if (!trace.ending()) return tail.has_writer ? "recording" : "cut short";
    if (trace.ending()->lost_events > 0) return "lost events";
    return trace.complete() ? "complete" : "stopped";
}

bool has_children(const store::Trace& trace) {
    return trace.count_notes({NoteKind::kFork, NoteKind::kExec}) > 0 ||
           trace.ending().value_or(Ending{}).children > 0;
}

bool is_being_recorded(const store::Trace& trace) {
    return !trace.ending() && trace.storage().tail().has_writer;
}

double seconds_behind(const store::Trace& trace) {
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    const double start = static_cast<double>(trace.process().start_unix_microseconds) / 1e6;
    return std::max(0.0, now.count() - start - trace.seconds(trace.current_until()));
}

void wait_until_current(const std::string& path) {
    constexpr std::chrono::duration<double> kTimeout{3};
    const auto called = std::chrono::steady_clock::now();
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(100))) {
        if (!store::open_first_section(path)->tail().has_writer) return;
        const store::Trace trace(path);
        const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - called;
        if (!is_being_recorded(trace) || seconds_behind(trace) < waited.count() || waited > kTimeout) return;
    }
}

std::vector<std::string> caveats_of(const store::Trace& trace, CaveatKind kind) {
    // A phrase of each kind, as the first release worded it.
    static constexpr std::pair<std::string_view, CaveatKind> kOldWordings[] = {
        {"The program has a malloc of its own built in", CaveatKind::kMallocNotSeen},
        {"Forked children that could not reach the collector", CaveatKind::kMissedProcess},
        {", so its memory cannot be recorded.", CaveatKind::kUnrecordableProgram}};
    std::vector<std::string> texts =
        kind == CaveatKind::kOther ? std::vector<std::string>() : trace.caveats(kind);
    for (std::string& text : trace.caveats(CaveatKind::kOther)) {
        CaveatKind found = CaveatKind::kOther;
        for (const auto& [phrase, its_kind] : kOldWordings) {
            if (text.find(phrase) != std::string::npos) found = its_kind;
        }
        if (found == kind) texts.push_back(std::move(text));
    }
    return texts;
}

void require_every_block(const store::Trace& trace, std::string_view question) {
    if (trace.process().sample_gap == 0) return;
    throw Error("{} needs every block, but {} was recorded with --sample; record again without it", question,
                trace.path());
}

}  // namespace memreel::query
