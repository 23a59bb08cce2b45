#include "query/summary/coverage.hpp"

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
    if (!trace.ending()) {
        return fmt::format("it {}, and ends at {}",
                           tail.has_writer ? "is still being recorded" : "was cut short", until);
    }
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

void require_every_block(const store::Trace& trace, std::string_view question) {
    if (trace.process().sample_gap == 0) return;
    throw Error("{} needs every block, but {} was recorded with --sample; record again without it", question,
                trace.path());
}

}  // namespace memreel::query
