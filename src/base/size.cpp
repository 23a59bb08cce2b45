#include "base/size.hpp"

#include <absl/strings/ascii.h>

#include <optional>
#include <string>

#include "base/error.hpp"

namespace memreel::inline base {
namespace {

__extension__ using Wide = unsigned __int128;

std::optional<uint64_t> bytes_per(std::string_view unit) {
    if (unit.empty() || unit == "b") return 1;
    const size_t power = std::string_view("kmgtpe").find(unit.front());
    unit.remove_prefix(1);
    if (power == std::string_view::npos || !(unit.empty() || unit == "b" || unit == "ib"))
        return std::nullopt;
    uint64_t bytes = 1;
    for (size_t i = 0; i <= power; ++i) bytes *= unit == "b" ? 1000 : 1024;
    return bytes;
}

std::string_view take_digits(std::string_view& text) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    return digits;
}

}  // namespace

uint64_t parse_size(std::string_view text) {
    std::string lower(text);
    absl::AsciiStrToLower(&lower);
    absl::StripAsciiWhitespace(&lower);
    std::string_view rest = lower;
    const std::string_view whole = take_digits(rest);
    std::string_view fraction;
    if (rest.starts_with('.')) {
        rest.remove_prefix(1);
        fraction = take_digits(rest);
    }
    while (rest.starts_with(' ')) rest.remove_prefix(1);
    const std::optional<uint64_t> unit = bytes_per(rest);
    if (!unit || (whole.empty() && fraction.empty())) {
        throw Error("'{}' is not a size; write one like 4096, 64k, 1.5MiB or 2GB", text);
    }

    // This uses only integers, because a double cannot hold every size and budgets are compared exactly.
    const auto digit = [](char character) { return static_cast<Wide>(character - '0'); };
    Wide bytes = 0;
    for (size_t i = 0; i < whole.size() && bytes <= UINT64_MAX; ++i)
        bytes = bytes * 10 + digit(whole[i]) * *unit;
    Wide part = 0;
    for (size_t i = fraction.size(); i-- > 0;) part = (part + digit(fraction[i]) * *unit) / 10;
    if (bytes + part > UINT64_MAX) throw Error("the size '{}' is too large: the limit is below 16EiB", text);
    return static_cast<uint64_t>(bytes + part);
}

}  // namespace memreel::inline base
