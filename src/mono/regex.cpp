#include "mono/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>

#include "base/error.hpp"

namespace memreel::aot {
namespace {

PCRE2_SPTR units_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::string describe(int error) {
    std::array<PCRE2_UCHAR, 256> message{};
    pcre2_get_error_message(error, message.data(), message.size());
    return reinterpret_cast<const char*>(message.data());
}

}  // namespace

Regex::Regex(std::string pattern) : pattern_(std::move(pattern)) {
    // PCRE2_ALT_BSUX accepts .NET's escape \uXXXX.
    constexpr uint32_t kOptions = PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF | PCRE2_ALT_BSUX;
    int error = 0;
    size_t offset = 0;
    code_ = {pcre2_compile(units_of(pattern_), pattern_.size(), kOptions, &error, &offset, nullptr),
             pcre2_code_free};
    if (!code_)
        throw Error("'{}' is no regular expression: {} at offset {}", pattern_, describe(error), offset);
}

bool Regex::occurs_in(std::string_view text) const {
    const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
        pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    const int result = pcre2_match(code_.get(), units_of(text), text.size(), 0, 0, match.get(), nullptr);
    if (result < PCRE2_ERROR_NOMATCH)
        throw Error("cannot match '{}': {}; use a simpler expression", pattern_, describe(result));
    return result >= 0;
}

}  // namespace memreel::aot
