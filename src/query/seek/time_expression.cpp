// Reads the times that users type.

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>

#include "base/duration.hpp"
#include "base/format.hpp"
#include "query/seek/moment.hpp"
#include "query/seek/time_of_day.hpp"
#include "query/sites/nearest_names.hpp"

namespace memreel::query {
namespace {

std::string lower_and_stripped(std::string_view text) {
    std::string lower(text);
    absl::AsciiStrToLower(&lower);
    absl::StripAsciiWhitespace(&lower);
    return lower;
}

// Saturates, as any count past the end means the end.
std::optional<uint64_t> parse_count(std::string_view text) {
    if (text.empty() || text.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
    uint64_t count = UINT64_MAX;
    std::from_chars(text.data(), text.data() + text.size(), count);
    return count;
}

// Also takes a count as memreel prints it, with a comma before each three digits.
std::optional<uint64_t> parse_event_count(const std::string& text) {
    std::string digits = text;
    const bool is_grouped = std::erase(digits, ',') != 0;
    const std::optional<uint64_t> count = parse_count(digits);
    return count && is_grouped && format_count(*count) != text ? std::nullopt : count;
}

std::optional<Ticks> parse_ticks(const store::Trace& trace, std::string_view text) {
    const std::optional<Ticks> ticks = duration_in_ticks(text, trace.process().ticks_per_second);
    if (!ticks || *ticks == UINT64_MAX) return ticks;

    // A time that a query printed is a rounded double. Typed back in, it must name the same tick, not the one
    // before.
    double seconds = -1;
    const char* end = text.data() + text.size();
    const std::string_view unit(std::from_chars(text.data(), end, seconds).ptr, end);
    const bool is_rounded = (unit.empty() || unit == "s" || unit == " s") &&
                            trace.seconds(*ticks) < seconds && trace.seconds(*ticks + 1) == seconds;
    return *ticks + (is_rounded ? 1 : 0);
}

// The duration of `start+DURATION` or `end-DURATION`.
std::optional<Ticks> parse_offset_from(const store::Trace& trace, std::string_view text,
                                       std::string_view word, char sign) {
    if (!text.starts_with(word)) return std::nullopt;
    const size_t at = text.find_first_not_of(' ', word.size());
    if (at == std::string_view::npos || text[at] != sign) return std::nullopt;
    return parse_ticks(trace, text.substr(at + 1));
}

[[noreturn]] void refuse_unknown_mark(const store::Trace& trace, std::string_view name) {
    NearestNames nearest(name);
    trace.for_each_note({NoteKind::kMark}, [&](const Note& mark) { nearest.offer(mark.text); });
    if (trace.dropped()) {
        throw Error("there is no mark '{}' since {}, where the trace starts{}", name,
                    format_seconds(trace.seconds(trace.first_time())),
                    nearest.empty() ? "" : "; the nearest are " + nearest.list());
    }
    if (nearest.empty()) throw Error("there is no mark '{}': the trace has no marks", name);
    throw Error("there is no mark '{}'; the nearest are {}", name, nearest.list());
}

// A mark's name may end in `:3` itself, so the whole text is tried as a name before it is read as
// NAME:NUMBER.
Moment resolve_mark(const store::Trace& trace, std::string_view text) {
    const size_t colon = text.rfind(':');
    const std::optional<uint64_t> number =
        colon == std::string_view::npos ? std::nullopt : parse_count(text.substr(colon + 1));
    const std::string_view stem = text.substr(0, colon);

    uint64_t whole_matches = 0;
    uint64_t stem_matches = 0;
    Moment whole;
    std::optional<Moment> numbered;
    trace.for_each_note({NoteKind::kMark}, [&](const Note& mark) {
        const Moment moment{mark.step + 1, mark.event + 1, mark.time};
        if (mark.text == text && ++whole_matches == 1) whole = moment;
        if (number && mark.text == stem && ++stem_matches == *number) numbered = moment;
    });

    if (whole_matches == 1) return whole;
    if (whole_matches > 1) {
        throw Error(
            "the mark '{0}' is ambiguous: it occurs {1} times; pick one, from 'mark:{0}:1' to 'mark:{0}:{1}'",
            text, whole_matches);
    }
    if (numbered) return *numbered;
    if (stem_matches == 0) refuse_unknown_mark(trace, text);
    throw Error("there is no 'mark:{0}'; the marks of that name go from 'mark:{1}:1' to 'mark:{1}:{2}'", text,
                stem, stem_matches);
}

}  // namespace

Moment resolve_time(const store::Trace& trace, std::string_view expression, const HeapSelection& heaps) {
    return not_before_start(trace, resolve_bound(trace, expression, heaps));
}

Moment resolve_bound(const store::Trace& trace, std::string_view expression, const HeapSelection& heaps) {
    constexpr std::string_view kMarkPrefix = "mark:";
    if (absl::AsciiStrToLower(std::string(expression)).starts_with(kMarkPrefix))
        return resolve_mark(trace, expression.substr(kMarkPrefix.size()));
    const std::string lower = lower_and_stripped(expression);
    if (lower == "start") return start_of(trace);
    if (lower == "end") return end_of(trace);
    if (lower == "peak") return peak_of(trace, heaps);
    if (lower.starts_with('@')) {
        if (const auto events = parse_event_count(lower.substr(1))) return after_events(trace, *events);
    } else if (const std::optional<Ticks> time = stated_time(trace, lower)) {
        return at_time(trace, *time);
    }
    if (const std::string_view hint = decimal_comma_hint(lower); !hint.empty())
        throw Error("'{}' is not a time{}", expression, hint);
    throw Error(
        "'{}' is not a time; use start, end, peak, 1.5s, 10min, end-30s, start+2h, 14:05:30, @EVENTS, "
        "mark:NAME or mark:NAME:NUMBER",
        expression);
}

std::optional<Ticks> stated_time(const store::Trace& trace, std::string_view expression) {
    const std::string lower = lower_and_stripped(expression);
    const Ticks start = start_of(trace).time;
    if (const std::optional<Ticks> offset = parse_offset_from(trace, lower, "start", '+'))
        return start + std::min(*offset, UINT64_MAX - start);
    // While an idle process is recorded, its end is now and not its last event.
    if (const std::optional<Ticks> offset = parse_offset_from(trace, lower, "end", '-'))
        return std::max(start, trace.current_until() - std::min(*offset, trace.current_until()));
    if (const std::optional<Ticks> time = parse_ticks(trace, lower)) return time;
    return parse_time_of_day(trace, lower);
}

Ticks resolve_duration(const store::Trace& trace, std::string_view expression) {
    if (const std::optional<Ticks> ticks = parse_ticks(trace, lower_and_stripped(expression))) return *ticks;
    throw Error("'{}' is not a length of time such as 100us, 1.5ms, 30s or 10min{}", expression,
                decimal_comma_hint(expression));
}

}  // namespace memreel::query
