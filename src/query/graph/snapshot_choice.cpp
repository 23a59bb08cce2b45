#include "query/graph/snapshot_choice.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "query/seek/moment.hpp"
#include "query/summary/coverage.hpp"
#include "query/summary/overview.hpp"

namespace memreel::query {
namespace {

uint64_t gap_between(uint64_t one, uint64_t other) { return std::max(one, other) - std::min(one, other); }

}  // namespace

std::string why_no_snapshot(const store::Trace& trace, const store::SnapshotList& list) {
    if (trace.process().sample_gap != 0) return "the recording is sampled. Record again without --sample";
    if (is_being_recorded(trace)) {
        return fmt::format(
            "none has been taken {}. Take one now with `memreel snapshot`, or record with --snapshot peak, "
            "marks or every:DURATION",
            trace.dropped() ? "in the part that is kept" : "yet");
    }
    if (!list.failed.empty()) {
        const std::string& failure = list.failed.back().failure;
        if (failure.ends_with("--snapshot none")) return failure + ". Record again with --snapshot exit";
        return failure.find("--snapshot") != std::string::npos
                   ? failure
                   : failure +
                         ". To take one at another time, record with --snapshot peak, marks or "
                         "every:DURATION";
    }
    if (trace.process().start == StartKind::kImport)
        return "it was imported, and only `memreel record` takes snapshots (see its --snapshot)";
    if (!trace.ending()) {
        return "it ends before the program's exit, where one is taken by default. For earlier ones, record "
               "with "
               "--snapshot peak, marks or every:DURATION";
    }
    if (trace.ending()->kind == EndKind::kSignal)
        return "a signal ended the program. Record with --snapshot crash, peak or every:DURATION";
    if (trace.ending()->kind == EndKind::kExec)
        return "the process went on to run another program, which has a trace of its own. For this one, "
               "record with --snapshot peak";
    if (trace.process().start == StartKind::kFork)
        return "a forked child gets none by default. Record with --snapshot exit";
    return "none was taken. Record with --snapshot exit, peak, marks, crash or every:DURATION";
}

ChosenSnapshot choose_snapshot(const store::Trace& trace, const std::optional<std::string>& at,
                               DefaultSnapshot fallback) {
    const store::SnapshotList list = store::list_snapshots(trace);
    if (list.taken.empty()) throw Error("{} has no snapshot: {}", trace.path(), why_no_snapshot(trace, list));
    // Of equals, the latest is taken.
    const auto latest_first = std::views::reverse(list.taken);
    auto chosen = latest_first.begin();
    std::optional<Ticks> asked;
    if (!at) {
        if (fallback == DefaultSnapshot::kLargest)
            chosen = std::ranges::max_element(latest_first, {}, &SnapshotSummary::bytes);
    } else if (chosen = std::ranges::find(latest_first, *at, &SnapshotSummary::name);
               chosen == latest_first.end() || at->empty()) {
        const Moment moment = resolve_time(trace, *at, HeapSelection(trace, ""));
        const std::optional<Ticks> stated = stated_time(trace, *at);
        asked = stated.value_or(*at == "end" ? trace.duration() : moment.time);
        // For a mark or the peak, the fewest events between makes the most similar heap.
        chosen = std::ranges::min_element(latest_first, {}, [&](const SnapshotSummary& snapshot) {
            return std::pair(stated ? 0 : gap_between(snapshot.step, moment.step),
                             gap_between(snapshot.time, *asked));
        });
        if (!stated && chosen->step == moment.step) asked = chosen->time;
    }

    ChosenSnapshot result{*chosen, trace.seconds(chosen->time), std::nullopt, chosen->caveats};
    if (asked) result.distance = result.seconds - trace.seconds(*asked);
    if (!list.failed.empty() && list.failed.back().time >= chosen->time) {
        result.caveats.push_back(fmt::format("The later snapshot {} could not be taken: {}.",
                                             describe_trigger(list.failed.back()),
                                             list.failed.back().failure));
    }
    return result;
}

std::string small_snapshot_caveat(const store::Trace& trace, const SnapshotSummary& snapshot) {
    const uint64_t peak = peak_bytes_of(trace);
    if (2 * snapshot.bytes >= peak) return "";
    return fmt::format(
        "This snapshot has {}, under half of the peak of {}. For the peak, record with --snapshot peak.{}",
        format_bytes(snapshot.bytes), format_bytes(peak),
        trace.dropped() ? " This trace keeps only its latest events, and the snapshots among those." : "");
}

std::string describe_trigger(const SnapshotSummary& snapshot) {
    switch (snapshot.trigger) {
        case SnapshotTrigger::kExit: return "at exit";
        case SnapshotTrigger::kPeak: return "near the peak";
        case SnapshotTrigger::kMark: return fmt::format("at the mark \"{}\"", snapshot.name);
        case SnapshotTrigger::kCrash: return "at the crash";
        case SnapshotTrigger::kPeriod: return "by the clock";
        case SnapshotTrigger::kDetach: return "at the detach";
        default: return snapshot.name.empty() ? "on request" : fmt::format("\"{}\"", snapshot.name);
    }
}

}  // namespace memreel::query
