// Reads the times that users type.

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "query/seek/moment.hpp"
#include "query/sites/nearest_names.hpp"

namespace memreel::query {
namespace {

__extension__ using Wide = unsigned __int128;

struct Unit {
    std::string_view name;
    int exponent;
    unsigned seconds;
};
constexpr std::array<Unit, 8> kUnits = {{{"", 0, 1},
                                         {"s", 0, 1},
                                         {"ms", -3, 1},
                                         {"us", -6, 1},
                                         {"ns", -9, 1},
                                         {"m", 0, 60},
                                         {"min", 0, 60},
                                         {"h", 0, 3600}}};
constexpr int kMaxExponent = 400;

std::string_view take_digits(std::string_view& text) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    return digits;
}

// Saturates, as any count past the end means the end.
std::optional<uint64_t> parse_count(std::string_view text) {
    const std::string_view digits = take_digits(text);
    if (digits.empty() || !text.empty()) return std::nullopt;
    uint64_t count = UINT64_MAX;
    std::from_chars(digits.data(), digits.data() + digits.size(), count);
    return count;
}

// floor(0.DIGITS * 10^point * scale), in integers so that `0.3` never becomes 0.29999.
Ticks scale_decimal(std::string digits, int point, Wide scale) {
    if (point < 0) digits.insert(0, static_cast<size_t>(-point), '0');
    const auto whole_digits = static_cast<size_t>(std::max(point, 0));
    digits.resize(std::max(digits.size(), whole_digits), '0');
    Wide fraction = 0;
    for (size_t i = digits.size(); i-- > whole_digits;)
        fraction = (scale * (digits[i] - '0') + fraction) / 10;
    Wide whole = 0;
    for (size_t i = 0; i < whole_digits && whole <= UINT64_MAX; ++i)
        whole = whole * 10 + scale * (digits[i] - '0');
    return static_cast<Ticks>(std::min<Wide>(whole + fraction, UINT64_MAX));
}

std::optional<Ticks> parse_duration(const store::Trace& trace, std::string_view text) {
    const std::string_view typed = text;
    std::string digits(take_digits(text));
    auto point = static_cast<int>(digits.size());
    if (text.starts_with('.')) digits += take_digits(text = text.substr(1));
    if (digits.empty()) return std::nullopt;
    if (text.starts_with('e')) {
        const bool negative = text.starts_with("e-");
        text.remove_prefix(negative || text.starts_with("e+") ? 2 : 1);
        const std::optional<uint64_t> exponent = parse_count(take_digits(text));
        if (!exponent || *exponent > kMaxExponent) return std::nullopt;
        point += static_cast<int>(*exponent) * (negative ? -1 : 1);
    }
    const auto* unit = std::ranges::find(kUnits, text.substr(text.starts_with(' ') ? 1 : 0), &Unit::name);
    if (unit == kUnits.end()) return std::nullopt;
    const Ticks ticks =
        scale_decimal(digits, point + unit->exponent, Wide{trace.process().ticks_per_second} * unit->seconds);

    // A time that a query printed is a rounded double. Typed back in, it must name the same tick, not the one
    // before.
    double seconds = -1;
    if (unit->exponent == 0 && unit->seconds == 1) std::from_chars(typed.data(), text.data(), seconds);
    return ticks != UINT64_MAX && trace.seconds(ticks) < seconds && trace.seconds(ticks + 1) == seconds
               ? ticks + 1
               : ticks;
}

[[noreturn]] void refuse_unknown_mark(const store::Trace& trace, std::string_view name) {
    NearestNames nearest(name);
    trace.for_each_note({NoteKind::kMark}, [&](const Note& mark) { nearest.offer(mark.text); });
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
    constexpr std::string_view kMarkPrefix = "mark:";
    std::string lower(expression);
    absl::AsciiStrToLower(&lower);
    if (lower.starts_with(kMarkPrefix)) return resolve_mark(trace, expression.substr(kMarkPrefix.size()));
    absl::StripAsciiWhitespace(&lower);
    if (lower == "start") return start_of(trace);
    if (lower == "end") return end_of(trace);
    if (lower == "peak") return peak_of(trace, heaps);
    if (lower.starts_with('@')) {
        if (const auto events = parse_count(lower.substr(1))) return after_events(trace, *events);
    } else if (const std::optional<Ticks> time = parse_duration(trace, lower)) {
        return at_time(trace, *time);
    }
    throw Error(
        "'{}' is not a time; use start, end, peak, 1.5s, 200ms, @EVENTS, mark:NAME or mark:NAME:NUMBER",
        expression);
}

std::optional<Ticks> stated_time(const store::Trace& trace, std::string_view expression) {
    std::string lower(expression);
    absl::AsciiStrToLower(&lower);
    absl::StripAsciiWhitespace(&lower);
    return parse_duration(trace, lower);
}

Ticks resolve_duration(const store::Trace& trace, std::string_view expression) {
    if (const std::optional<Ticks> time = stated_time(trace, expression)) return *time;
    throw Error("'{}' is not a length of time; use one such as 2s, 1.5ms or 100us", expression);
}

}  // namespace memreel::query
