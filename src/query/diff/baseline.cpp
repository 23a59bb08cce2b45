#include "query/diff/baseline.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "query/diff/diff.hpp"
#include "query/seek/parameters.hpp"

namespace memreel::query {
namespace {

// The same point of two runs.
struct Anchor {
    Moment own;
    Moment other;
};

Moment moment_after_mark(const Note& mark) { return {mark.step + 1, mark.event + 1, mark.time}; }

// The two starts, and then the marks that both have. The third `menu` of one goes with that of the other.
std::vector<Anchor> common_anchors(const store::Trace& trace, const store::Trace& other) {
    struct Namesakes {
        std::vector<Moment> moments;
        size_t taken = 0;
    };
    absl::flat_hash_map<std::string, Namesakes> by_name;
    other.for_each_note({NoteKind::kMark}, [&](const Note& mark) {
        by_name[mark.text].moments.push_back(moment_after_mark(mark));
    });
    std::vector<Anchor> anchors{{start_of(trace), start_of(other)}};
    trace.for_each_note({NoteKind::kMark}, [&](const Note& mark) {
        Namesakes& known = by_name[mark.text];
        if (known.taken < known.moments.size())
            anchors.push_back({moment_after_mark(mark), known.moments[known.taken++]});
    });
    return anchors;
}

}  // namespace

std::string counterpart_time(const store::Trace& trace, const store::Trace& other, const std::string& time,
                             const HeapSelection& heaps) {
    if (time == "start" || time == "end" || time == "peak") return time;
    const Moment moment = resolve_time(trace, time, heaps);
    if (moment.events == trace.events()) return "end";
    const std::vector<Anchor> anchors = common_anchors(trace, other);
    const auto next = std::ranges::upper_bound(anchors, moment.step, {},
                                               [](const Anchor& anchor) { return anchor.own.step; });
    const Anchor& last = *std::prev(next);

    uint64_t events = last.other.events + (moment.events - last.own.events);
    if (const std::optional<Ticks> stated = stated_time(trace, time)) {
        const Ticks since_mark = std::max(*stated, last.own.time) - last.own.time;
        const auto ticks = static_cast<Ticks>(__uint128_t{since_mark} * other.process().ticks_per_second /
                                              trace.process().ticks_per_second);
        events = at_time(other, last.other.time + ticks).events;
    }
    if (next != anchors.end() && next->other.events > last.other.events)
        events = std::min(events, next->other.events - 1);
    return fmt::format("@{}", events);
}

TreeQuestion question_for(const Baseline& baseline, const store::Trace& trace, const TreeQuestion& question) {
    const HeapSelection heaps = heap_parameter(trace, question.heap);
    const auto counterpart = [&](std::string_view name, const std::string& time) {
        return resolve_parameter(name, [&] { return counterpart_time(trace, baseline.trace, time, heaps); });
    };
    TreeQuestion adapted = question;
    adapted.criteria.allows_unknown_threads = true;
    adapted.at =
        baseline.at && question.measure == Measure::kLive ? *baseline.at : counterpart("at", question.time());
    if (question.since) adapted.since = counterpart("since", *question.since);
    if (question.until) adapted.until = counterpart("until", *question.until);
    return adapted;
}

Tree baseline_tree_of(const Baseline& baseline, const store::Trace& trace, const TreeQuestion& question,
                      const Progress& progress) {
    if (!find_heaps(baseline.trace, question.heap)) return {.shape = question.shape};
    const TreeQuestion adapted = question_for(baseline, trace, question);
    return resolve_parameter("baseline_at", [&] { return tree_of(baseline.trace, adapted, progress); });
}

}  // namespace memreel::query
