#include "symbols/types/type_names.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>

namespace memreel::symbols {
namespace {

using namespace std::string_view_literals;

constexpr int kMaxTemplateDepth = 24;

constexpr std::array kRustLibraries = {
    "alloc::"sv,       "core::"sv,      "hashbrown::"sv, "std::collections::"sv,
    "std::sync::"sv,   "std::hash::"sv, "std::path::"sv, "std::ffi::"sv,
    "std::thread::"sv, "std::sys::"sv,  "std::io::"sv};
constexpr std::array kOtherLibraries = {"std::"sv, "__gnu_cxx::"sv, "absl::"sv, "boost::"sv};
// Template arguments that are nearly always defaults.
constexpr std::array kDefaultArguments = {
    "allocator<"sv,      "char_traits<"sv, "less<"sv,        "hash<"sv,      "equal_to<"sv,
    "default_delete<"sv, "Global$"sv,      "RandomState$"sv, "_S_atomic$"sv, "(__gnu_cxx::_Lock_policy)"sv};

bool starts_with_any(std::string_view text, const auto& prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool is_identifier_character(char character) {
    return absl::ascii_isalnum(static_cast<unsigned char>(character)) || character == '_';
}

std::string_view without_spaces_around(std::string_view text) {
    while (text.starts_with(' ')) text.remove_prefix(1);
    while (text.ends_with(' ')) text.remove_suffix(1);
    return text;
}

// How the depth of brackets changes at a character. The arrow of a Rust function type closes nothing.
int bracket_step(std::string_view text, size_t at) {
    const char character = text[at];
    if (character == '<' || character == '(' || character == '[' || character == '{') return 1;
    if (character == '>') return at > 0 && text[at - 1] == '-' ? 0 : -1;
    return character == ')' || character == ']' || character == '}' ? -1 : 0;
}

// The position of the bracket that closes the one at `open`, or the end of the text.
size_t closing_bracket(std::string_view text, size_t open) {
    int depth = 0;
    for (size_t at = open; at < text.size(); ++at) {
        if ((depth += bracket_step(text, at)) == 0) return at;
    }
    return text.size();
}

std::vector<std::string_view> split_arguments(std::string_view list) {
    std::vector<std::string_view> arguments;
    size_t start = 0;
    for (size_t at = 0; at < list.size(); ++at) {
        if (bracket_step(list, at) > 0) {
            at = closing_bracket(list, at);
        } else if (list[at] == ',') {
            arguments.push_back(without_spaces_around(list.substr(start, at - start)));
            start = at + 1;
        }
    }
    arguments.push_back(without_spaces_around(list.substr(start)));
    return arguments;
}

// What follows the last `::` outside brackets.
std::string_view last_component(std::string_view type) {
    size_t start = 0;
    for (size_t at = 0; at < type.size(); ++at) {
        if (bracket_step(type, at) > 0) {
            at = closing_bracket(type, at);
        } else if (type.substr(at, 2) == "::") {
            start = ++at + 1;
        }
    }
    return type.substr(start);
}

std::string without_inline_namespaces(std::string_view type) {
    return absl::StrReplaceAll(std::string(type), {{"__cxx11::", ""},
                                                   {"__1::", ""},
                                                   {"__2::", ""},
                                                   {"(anonymous namespace)::", ""},
                                                   {"[abi:cxx11]", ""}});
}

std::string shorten_type(std::string_view type, int depth) {
    if (depth > kMaxTemplateDepth) return "…";
    std::string out;
    for (size_t at = 0; at < type.size();) {
        size_t end = at;
        while (end < type.size() && (is_identifier_character(type[end]) || type[end] == ':')) ++end;
        if (end == at) {
            out += type[at++];
            continue;
        }
        std::string_view word = type.substr(at, end - at);
        if (starts_with_any(word, kRustLibraries)) word = last_component(word);
        if (depth > 0 && word.starts_with("std::")) word.remove_prefix(5);
        out += word;
        at = end;
        if (at == type.size() || type[at] != '<') continue;

        end = closing_bracket(type, at);
        std::vector<std::string> arguments;
        for (const std::string_view argument : split_arguments(type.substr(at + 1, end - at - 1)))
            arguments.push_back(shorten_type(argument, depth + 1));
        const bool is_adaptor = word.ends_with("queue") || word.ends_with("stack");
        while (arguments.size() > 1 &&
               (starts_with_any(arguments.back() + '$', kDefaultArguments) ||
                (is_adaptor && starts_with_any(arguments.back(), std::array{"deque<"sv, "vector<"sv})))) {
            arguments.pop_back();
        }
        out += '<' + absl::StrJoin(arguments, ", ") + '>';
        at = end + 1;
    }
    return out;
}

}  // namespace

std::string template_name(std::string_view type) {
    const size_t open = type.find('<');
    if (open != std::string_view::npos && closing_bracket(type, open) + 1 < type.size()) return "";
    return without_inline_namespaces(type.substr(0, open));
}

std::string_view unqualified_identifier(std::string_view type) {
    const std::string_view last = last_component(type);
    return last.substr(0, last.find_first_of("<["));
}

std::vector<std::string_view> template_arguments(std::string_view type) {
    const std::string_view last = last_component(type);
    const size_t open = last.find('<');
    if (open == std::string_view::npos) return {};
    return split_arguments(last.substr(open + 1, closing_bracket(last, open) - open - 1));
}

std::string comparable_type_name(std::string_view spelled) {
    const std::string type = without_inline_namespaces(spelled);
    std::string out;
    // The words of a type such as `long unsigned int` come in any order.
    std::vector<std::string_view> words;
    const auto flush = [&] {
        if (words.size() > 1) std::erase(words, "int");
        std::ranges::sort(words);
        for (const std::string_view word : words) (out += word) += ' ';
        words.clear();
    };
    for (size_t at = 0; at < type.size();) {
        size_t end = at;
        while (end < type.size() && is_identifier_character(type[end])) ++end;
        if (end > at) {
            std::string_view word = std::string_view(type).substr(at, end - at);
            if (absl::ascii_isdigit(static_cast<unsigned char>(word[0])))
                word = word.substr(0, word.find_first_of("uUlL"));
            if (word != "const" && word != "volatile") words.push_back(word);
            at = end;
            continue;
        }
        if (type[at] == '(') {
            // The cast of a constant and the parameters of an enclosing function are not always spelled.
            const size_t after = closing_bracket(type, at) + 1;
            if (after < type.size() && (type[after] == ':' || type[after] == '-' ||
                                        absl::ascii_isdigit(static_cast<unsigned char>(type[after])))) {
                at = after;
                continue;
            }
        }
        if (type[at] != ' ') {
            flush();
            out += type[at];
        }
        ++at;
    }
    flush();
    return out;
}

std::string short_type_name(std::string_view type) {
    return absl::StrReplaceAll(shorten_type(without_inline_namespaces(type), 0),
                               {{"basic_string<char>", "string"},
                                {"basic_string<wchar_t>", "wstring"},
                                {"long long unsigned int", "unsigned long long"},
                                {"long long int", "long long"},
                                {"long unsigned int", "unsigned long"},
                                {"long int", "long"},
                                {"short unsigned int", "unsigned short"},
                                {"short int", "short"},
                                {" *", "*"}});
}

bool is_library_type(std::string_view type) {
    return starts_with_any(type, kRustLibraries) || starts_with_any(type, kOtherLibraries);
}

}  // namespace memreel::symbols
