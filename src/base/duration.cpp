#include "base/duration.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "base/error.hpp"

namespace memreel::inline base {
namespace {

__extension__ using WideTicks = unsigned __int128;

struct TimeUnit {
    std::string_view name;
    int exponent;
    unsigned seconds;
};
constexpr std::array<TimeUnit, 11> kTimeUnits = {{{"", 0, 1},
                                                  {"s", 0, 1},
                                                  {"sec", 0, 1},
                                                  {"ms", -3, 1},
                                                  {"us", -6, 1},
                                                  {"µs", -6, 1},
                                                  {"ns", -9, 1},
                                                  {"m", 0, 60},
                                                  {"min", 0, 60},
                                                  {"h", 0, 3600},
                                                  {"d", 0, 86400}}};
constexpr unsigned kMaxExponent = 400;
constexpr std::string_view kDigits = "0123456789";

// The number 0.DIGITS * 10^point. It stays in decimal, so that `0.3` never becomes 0.29999.
struct Decimal {
    std::string digits;
    int point = 0;
};

std::string_view take_front(std::string_view& text, size_t length) {
    const std::string_view front = text.substr(0, length);
    text.remove_prefix(front.size());
    return front;
}

std::string_view take_any_of(std::string_view& text, std::string_view characters) {
    return take_front(text, text.find_first_not_of(characters));
}

std::optional<Decimal> take_decimal(std::string_view& text) {
    Decimal number{std::string(take_any_of(text, kDigits))};
    number.point = static_cast<int>(number.digits.size());
    if (text.starts_with('.')) number.digits += take_any_of(text = text.substr(1), kDigits);
    if (number.digits.empty()) return std::nullopt;
    if (text.starts_with('e')) {
        const bool negative = text.starts_with("e-");
        text.remove_prefix(negative || text.starts_with("e+") ? 2 : 1);
        const std::string_view digits = take_any_of(text, kDigits);
        unsigned exponent = kMaxExponent + 1;
        std::from_chars(digits.data(), digits.data() + digits.size(), exponent);
        if (exponent > kMaxExponent) return std::nullopt;
        number.point += static_cast<int>(exponent) * (negative ? -1 : 1);
    }
    return number;
}

// floor(number * scale), or some value past 64 bits if that is larger.
WideTicks scale_decimal(Decimal number, WideTicks scale) {
    std::string& digits = number.digits;
    if (number.point < 0) digits.insert(0, static_cast<size_t>(-number.point), '0');
    const auto whole_digits = static_cast<size_t>(std::max(number.point, 0));
    digits.resize(std::max(digits.size(), whole_digits), '0');
    WideTicks fraction = 0;
    for (size_t i = digits.size(); i-- > whole_digits;)
        fraction = (scale * (digits[i] - '0') + fraction) / 10;
    WideTicks whole = 0;
    for (size_t i = 0; i < whole_digits && whole <= UINT64_MAX; ++i)
        whole = whole * 10 + scale * (digits[i] - '0');
    return whole + fraction;
}

}  // namespace

std::optional<uint64_t> duration_in_ticks(std::string_view text, uint64_t ticks_per_second) {
    std::string lower(text);
    absl::AsciiStrToLower(&lower);
    absl::StripAsciiWhitespace(&lower);
    std::string_view rest = lower;
    WideTicks ticks = 0;
    for (bool is_first = true; is_first || !rest.empty(); is_first = false) {
        std::optional<Decimal> number = take_decimal(rest);
        if (!number) return std::nullopt;
        take_any_of(rest, " ");
        const std::string_view name = take_front(rest, rest.find_first_of("0123456789. "));
        take_any_of(rest, " ");
        const auto* unit = std::ranges::find(kTimeUnits, name, &TimeUnit::name);
        // Only a number that stands alone may do without its unit: `1h30` could mean several things.
        if (unit == kTimeUnits.end() || (name.empty() && !(is_first && rest.empty()))) return std::nullopt;
        number->point += unit->exponent;
        ticks += scale_decimal(std::move(*number), WideTicks{ticks_per_second} * unit->seconds);
        ticks = std::min<WideTicks>(ticks, UINT64_MAX);
    }
    return static_cast<uint64_t>(ticks);
}

std::chrono::microseconds parse_duration(std::string_view text) {
    // Callers add durations to clocks that count nanoseconds in 63 bits.
    constexpr std::chrono::microseconds kLongest = std::chrono::years(100);
    const std::optional<uint64_t> microseconds = duration_in_ticks(text, std::micro::den);
    if (!microseconds) {
        throw Error("'{}' is not a duration such as 200ms, 30s, 10min or 2h{}", text,
                    decimal_comma_hint(text));
    }
    if (*microseconds > static_cast<uint64_t>(kLongest.count()))
        throw Error("the duration '{}' is too long: the limit is 100 years", text);
    return std::chrono::microseconds(*microseconds);
}

std::string_view decimal_comma_hint(std::string_view text) {
    const size_t comma = text.find(',');
    const bool between_digits = comma != std::string_view::npos && comma > 0 && comma + 1 < text.size() &&
                                absl::ascii_isdigit(text[comma - 1]) && absl::ascii_isdigit(text[comma + 1]);
    return between_digits ? "; write a fraction with a point, as in 0.5, and a whole number without commas"
                          : "";
}

}  // namespace memreel::inline base
