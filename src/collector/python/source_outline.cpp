#include "collector/python/source_outline.hpp"

#include <algorithm>
#include <utility>

namespace memreel::collector {
namespace {

// Python refuses to compile more levels of indentation.
constexpr size_t kMaxNesting = 100;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

std::string_view without_indent(std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(" \t\f\r\n"), text.size()));
}

// Returns where the string that begins at `at` ends.
size_t skip_string_literal(std::string_view text, size_t at) {
    const bool is_long = text.substr(at, 3) == std::string(3, text[at]);
    const std::string_view quote = text.substr(at, is_long ? 3 : 1);
    for (at += quote.size(); at < text.size() && (is_long || text[at] != '\n');
         at += text[at] == '\\' ? 2 : 1) {
        if (text.substr(at).starts_with(quote)) return at + quote.size();
    }
    return at;
}

// Takes one logical line, which goes on over line ends in brackets, in strings and after a backslash.
std::string_view take_logical_line(std::string_view& text) {
    size_t at = 0;
    for (int brackets = 0; at < text.size() && (text[at] != '\n' || brackets > 0);) {
        const char letter = text[at];
        if (letter == '"' || letter == '\'') {
            at = skip_string_literal(text, at);
        } else if (letter == '#') {
            at = text.find('\n', at);
        } else if (letter == '\\') {
            at += text.substr(at + 1).starts_with("\r\n") ? 3 : 2;
        } else {
            if (letter == '(' || letter == '[' || letter == '{') ++brackets;
            if (letter == ')' || letter == ']' || letter == '}') --brackets;
            ++at;
        }
    }
    const std::string_view line = text.substr(0, std::min(at, text.size() - 1) + 1);
    text.remove_prefix(line.size());
    return line;
}

bool take_keyword(std::string_view& text, std::string_view keyword) {
    if (!text.starts_with(keyword) || text.find_first_of(" \t") != keyword.size()) return false;
    text = without_indent(text.substr(keyword.size()));
    return true;
}

}  // namespace

SourceOutline::SourceOutline(std::string_view source) {
    if (source.starts_with(kByteOrderMark)) source.remove_prefix(kByteOrderMark.size());
    std::vector<uint32_t> open;
    uint32_t first_decorator = 0;
    for (uint32_t next_line = 1; !source.empty();) {
        const std::string_view whole = take_logical_line(source);
        const uint32_t line = next_line;
        next_line += static_cast<uint32_t>(std::ranges::count(whole, '\n'));
        std::string_view text = without_indent(whole);
        if (text.empty() || text.starts_with('#')) continue;

        const size_t indent = whole.size() - text.size();
        for (; !open.empty() && definitions_[open.back()].indent >= indent; open.pop_back())
            definitions_[open.back()].last_line = line - 1;
        if (text.starts_with('@')) {
            if (first_decorator == 0) first_decorator = line;
            continue;
        }
        const uint32_t first_line = first_decorator != 0 ? std::exchange(first_decorator, 0) : line;
        take_keyword(text, "async");
        const bool is_class = take_keyword(text, "class");
        if ((!is_class && !take_keyword(text, "def")) || open.size() == kMaxNesting) continue;
        definitions_.push_back({std::string(text.substr(0, text.find_first_of("(: \t\\"))), is_class, indent,
                                open.empty() ? kNone : open.back(), first_line, UINT32_MAX});
        open.push_back(static_cast<uint32_t>(definitions_.size() - 1));
    }
}

std::string SourceOutline::prefix_within(uint32_t definition) const {
    std::string prefix;
    for (; definition != kNone; definition = definitions_[definition].outer) {
        const Definition& outer = definitions_[definition];
        prefix.insert(0, outer.name + (outer.is_class ? "." : ".<locals>."));
    }
    return prefix;
}

std::string SourceOutline::qualified_name(std::string_view name, uint32_t first_line) const {
    const auto after = std::ranges::upper_bound(definitions_, first_line, {}, &Definition::first_line);
    if (after == definitions_.begin() || name == "<module>") return std::string(name);
    auto at = static_cast<uint32_t>(after - definitions_.begin() - 1);
    // Lambdas and comprehensions have names such as <lambda>, and belong to the definition around their line.
    if (name.starts_with('<')) {
        while (at != kNone && definitions_[at].last_line < first_line) at = definitions_[at].outer;
        return prefix_within(at).append(name);
    }
    // A decorated class has the line of its `class` in some versions, and that of its decorator in others.
    return definitions_[at].name == name ? prefix_within(definitions_[at].outer).append(name)
                                         : std::string(name);
}

}  // namespace memreel::collector
