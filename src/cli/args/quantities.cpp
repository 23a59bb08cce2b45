#include "cli/args/quantities.hpp"

#include <absl/strings/ascii.h>

#include <charconv>
#include <cmath>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/size.hpp"

namespace memreel::cli {
namespace {

std::string cleaned(std::string_view text) {
    std::string lower(text);
    absl::AsciiStrToLower(&lower);
    absl::StripAsciiWhitespace(&lower);
    return lower;
}

template <class Number, class... Format>
std::optional<Number> whole_number(std::string_view text, Format... format) {
    Number number{};
    const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number, format...);
    return fault == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace

uint64_t parse_address(std::string_view text) {
    const std::string lower = cleaned(text);
    if (const auto address = whole_number<uint64_t>(lower.substr(lower.starts_with("0x") ? 2 : 0), 16))
        return *address;
    throw Error("'{}' is not an address; use up to 16 hexadecimal digits, such as 0x7f3a9c001000", text);
}

Range parse_addresses(std::string_view address, std::string_view size) {
    const uint64_t begin = parse_address(address);
    const uint64_t bytes = parse_size(size);
    if (bytes == 0) throw Error("a range of size 0 holds no address; give a --size of at least 1");
    return Range::sized(begin, bytes);
}

double parse_percent(std::string_view text) {
    std::string number = cleaned(text);
    if (number.ends_with('%')) number.pop_back();
    const std::optional<double> percent = whole_number<double>(cleaned(number));
    if (!percent || !std::isfinite(*percent) || *percent < 0) {
        throw Error("'{}' is not a percentage; use one such as 5 or 0.5%", text);
    }
    return *percent / 100;
}

}  // namespace memreel::cli
