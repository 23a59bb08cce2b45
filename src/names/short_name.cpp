#include "names/short_name.hpp"

#include <algorithm>
#include <array>

namespace memreel::names {
namespace {

using namespace std::string_view_literals;

// Longer operators come first, so that `<<=` is not taken for `<`.
constexpr std::array kOperators = {"<=>"sv, "<<="sv, ">>="sv, "->*"sv, "()"sv, "[]"sv, "<<"sv, ">>"sv,
                                   "<="sv,  ">="sv,  "->"sv,  "=="sv,  "!="sv, "&&"sv, "||"sv, "++"sv,
                                   "--"sv,  "+="sv,  "-="sv,  "*="sv,  "/="sv, "%="sv, "&="sv, "|="sv,
                                   "^="sv,  "<"sv,   ">"sv,   "+"sv,   "-"sv,  "*"sv,  "/"sv,  "%"sv,
                                   "&"sv,   "|"sv,   "^"sv,   "~"sv,   "!"sv,  "="sv,  ","sv};
constexpr std::array kInlineNamespaces = {"__cxx11::"sv, "__1::"sv, "__2::"sv, "__ndk1::"sv, "_V2::"sv};
constexpr std::array kQualifiers = {" const"sv, " volatile"sv, " restrict"sv, " noexcept"sv, " &&"sv, " &"sv};
// The demangler puts these before the names of generated functions. They must not be taken for return types.
constexpr std::array kDescriptions = {"non-virtual thunk to "sv, "virtual thunk to "sv,
                                      "covariant return thunk to "sv, "TLS init function for "sv,
                                      "TLS wrapper function for "sv};
constexpr std::string_view kAnonymous = "(anonymous namespace)";

bool is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$';
}

// Shortens a demangled name in one pass, copying from rest_ to out_ and skipping template arguments and
// parameters. A return type cannot be recognised where it starts, so it is copied too, and erased once a
// parameter list shows that the text before the last space was one.
class Shortener {
public:
    Shortener(std::string_view name, std::string_view elision) : rest_(name), elision_(elision) {}

    std::string run() && {
        out_ = take_any(kDescriptions);
        name_start_ = out_.size();
        while (!rest_.empty()) step();
        return std::move(out_);
    }

private:
    std::string_view take(size_t size) {
        const std::string_view taken = rest_.substr(0, size);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    template <size_t kCount>
    std::string_view take_any(const std::array<std::string_view, kCount>& choices) {
        const auto found = std::ranges::find_if(choices, [&](auto text) { return rest_.starts_with(text); });
        return take(found == choices.end() ? 0 : found->size());
    }

    std::string_view take_word() {
        return take(static_cast<size_t>(std::ranges::find_if_not(rest_, is_word_character) - rest_.begin()));
    }

    // Takes the bracket at the front, and everything up to the one that closes it.
    std::string_view take_brackets(char open, char close) {
        const std::string_view start = rest_;
        int depth = 0;
        int parentheses = 0;  // inside them, < and > may be comparisons
        do {
            if (take_word() == "operator") take_any(kOperators);
            if (rest_.starts_with("->")) take(2);
            if (rest_.empty() || is_word_character(rest_.front())) continue;
            const char next = take(1).front();
            if (next == ')') take(rest_.find_first_not_of('<'));  // the comparison in f<(1)<(2)>
            if (open == '<') parentheses += (next == '(') - (next == ')');
            if (parentheses <= 0) depth += (next == open) - (next == close);
        } while (depth > 0 && !rest_.empty());
        return start.substr(0, start.size() - rest_.size());
    }

    void step() {
        const char next = rest_.front();
        if (is_word_character(next)) {
            word();
        } else if (next == '<') {
            angle_bracket();
        } else if (next == '(') {
            parenthesis();
        } else if (next == '{') {
            braces();
        } else if (rest_.starts_with("[abi:") || rest_.starts_with(" [clone ")) {
            if (next == ' ') take(1);
            take_brackets('[', ']');
        } else {
            if (next == '>' && open_impls_ > 0 && !out_.ends_with('-')) --open_impls_;
            out_ += take(1);
            if (next == ' ' && open_impls_ == 0 && !in_operator_) after_space_ = out_.size();
        }
    }

    void word() {
        if (out_.ends_with("::") && !take_any(kInlineNamespaces).empty()) return;
        const std::string_view text = take_word();
        if (text == "decltype" && rest_.starts_with(" (")) {
            take(1);
            take_brackets('(', ')');
        }
        out_ += text;
        if (text != "operator") return;
        in_operator_ = true;
        out_ += take_any(kOperators);
        if (rest_.starts_with(" <")) take(1);
    }

    void angle_bracket() {
        // Rust's `<T as Trait>::f` and `module::<impl T>::f` are part of the path.
        const bool starts_path =
            out_.empty() || out_.ends_with(' ') || (open_impls_ > 0 && out_.ends_with('<'));
        if (starts_path || (out_.ends_with("::") && rest_.starts_with("<impl "))) {
            ++open_impls_;
            out_ += take(1);
            return;
        }
        if (out_.ends_with("::")) out_.resize(out_.size() - 2);  // Rust's `f::<T>`
        take_brackets('<', '>');
        if (rest_.starts_with("::") || open_impls_ > 0) out_ += elision_;
    }

    void parenthesis() {
        if (rest_.starts_with(kAnonymous)) {
            out_ += take(kAnonymous.size());
        } else if (out_.ends_with(' ') && open_impls_ == 0 && rest_.starts_with("(*")) {
            take(2);  // a function that returns a function pointer: void (*f(int))(char)
            ++open_declarators_;
        } else if (open_impls_ > 0 || out_.empty() || out_.ends_with(' ') || out_.ends_with('.')) {
            out_ += take_brackets('(', ')');  // a Rust tuple, a Go receiver, a remark
        } else {
            parameters();
        }
    }

    void parameters() {
        take_brackets('(', ')');
        while (!take_any(kQualifiers).empty()) {
        }
        // Only a function with parameters has a return type; other names may hold spaces.
        if (after_space_ > name_start_ && after_space_ < out_.size()) {
            out_.erase(name_start_, after_space_ - name_start_);
        }
        name_start_ = out_.size();
        after_space_ = 0;
        in_operator_ = false;
        if (open_declarators_ > 0 && rest_.starts_with(')')) rest_ = {};
    }

    // {lambda(int)#1} becomes {lambda#1}.
    void braces() {
        const std::string_view text = take_brackets('{', '}');
        const size_t last_parenthesis = text.rfind(')');
        if (text.starts_with("{lambda") && last_parenthesis != std::string_view::npos) {
            out_.append("{lambda").append(text.substr(last_parenthesis + 1));
        } else {
            out_ += text;
        }
    }

    std::string_view rest_;
    std::string_view elision_;
    std::string out_;
    size_t name_start_ = 0;
    size_t after_space_ = 0;  // where the name starts, if what is before it is a return type
    int open_impls_ = 0;
    int open_declarators_ = 0;
    bool in_operator_ = false;
};

// Mono's names look like `Type:Method (parameters)`. They are left alone, because their angle brackets may be
// part of a name.
bool is_managed(std::string_view function) {
    const auto has = [&](std::string_view part) { return function.find(part) != std::string_view::npos; };
    return function.ends_with(')') && has(" (") && has(":") && !has("::") && !has("[abi:");
}

// So are Python's, such as `<module>` and `load.<locals>.<lambda>`.
bool is_python(std::string_view function) {
    return (function.starts_with('<') || function.find(".<") != std::string_view::npos) &&
           function.find_first_of(":(") == std::string_view::npos;
}

std::string shorten(std::string_view function, std::string_view elision) {
    if (is_managed(function) || is_python(function)) return std::string(function);
    // An address without a symbol, such as `module+0x12`, is left alone: a file name may hold any character.
    const size_t offset = function.rfind("+0x");
    if (offset != std::string_view::npos &&
        function.find_first_not_of("0123456789abcdef", offset + 3) == std::string_view::npos) {
        return std::string(function);
    }
    return Shortener(function, elision).run();
}

}  // namespace

std::string short_name(std::string_view function) { return shorten(function, "<…>"); }

std::string bare_name(std::string_view function) { return shorten(function, ""); }

}  // namespace memreel::names
