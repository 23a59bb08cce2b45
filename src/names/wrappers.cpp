#include "names/wrappers.hpp"

#include <algorithm>
#include <unordered_set>

#include "names/pattern.hpp"
#include "names/short_name.hpp"
#include "names/wrapper_list.hpp"

namespace memreel::names {
namespace {

std::string anchored(std::string_view pattern) { return std::string("^").append(pattern).append("$"); }

bool matches_any(const std::vector<std::string>& patterns, std::string_view name) {
    return std::ranges::any_of(patterns, [&](const auto& pattern) { return matches_pattern(pattern, name); });
}

class BuiltInWrappers {
public:
    BuiltInWrappers() {
        for (std::string_view rest = kWrapperList; !rest.empty();) {
            const std::string_view word = rest.substr(0, rest.find(' '));
            rest.remove_prefix(std::min(word.size() + 1, rest.size()));
            if (word.find('*') != std::string_view::npos) {
                const std::string_view suffix = word.substr(word.rfind('*') + 1);
                patterns_.push_back({word.substr(0, word.find('*')), suffix, anchored(word)});
            } else if (!word.empty()) {
                names_.insert(word);
            }
        }
    }

    bool contains(std::string_view name) const {
        return names_.contains(name) || std::ranges::any_of(patterns_, [&](const Pattern& pattern) {
                   return pattern.may_match(name) && matches_pattern(pattern.whole, name);
               });
    }

private:
    struct Pattern {
        std::string_view prefix, suffix;
        std::string whole;

        // Comparing the first and the last letter rules out nearly every name, and is much quicker than a
        // match.
        bool may_match(std::string_view name) const {
            return (prefix.empty() || name.starts_with(prefix.front())) &&
                   (suffix.empty() || name.ends_with(suffix.back()));
        }
    };

    std::unordered_set<std::string_view> names_;
    std::vector<Pattern> patterns_;
};

bool is_operator_new(std::string_view name) {
    return name.ends_with("operator new") || name.ends_with("operator new[]");
}

bool is_built_in(std::string_view name) {
    static const BuiltInWrappers built_in;
    if (!name.starts_with('<')) return is_operator_new(name) || built_in.contains(name);

    // Rust's `<Type as Trait>::f` is the program's own code, and so no wrapper, if either the type or the
    // trait is the program's.
    const auto is_standard = [](std::string_view path) {
        if (path.starts_with("&mut ")) path.remove_prefix(5);
        if (path.starts_with('&')) path.remove_prefix(1);
        return path.find("::") == std::string_view::npos || built_in.contains(path);
    };
    const std::string_view owner = name.substr(1, name.rfind(">::") - 1);
    const size_t as = owner.find(" as ");
    if (as == std::string_view::npos) return name.find(">::") != std::string_view::npos && is_standard(owner);
    const std::string_view trait = owner.substr(as + 4);
    return trait.starts_with("core::alloc::") || (is_standard(owner.substr(0, as)) && is_standard(trait));
}

// Tries `a::b::f`, then `b::f` and then `f`, so that a pattern may leave out outer scopes.
bool matches_in_any_scope(const std::vector<std::string>& patterns, std::string_view name) {
    constexpr int kMaxScopes = 64;
    for (int scopes = 0; scopes < kMaxScopes; ++scopes) {
        if (matches_any(patterns, name)) return true;
        const size_t separator = name.find("::");
        if (separator == std::string_view::npos || separator > name.find_first_of("(<")) break;
        name.remove_prefix(separator + 2);
    }
    return false;
}

}  // namespace

AllocatorWrappers::AllocatorWrappers(std::vector<std::string> extra) : extra_(std::move(extra)) {
    for (std::string& pattern : extra_) pattern = anchored(pattern);
}

bool AllocatorWrappers::contains(std::string_view function, std::string_view file) const {
    if (file.find("/include/c++/") != std::string_view::npos) return true;
    constexpr std::string_view kAnonymous = "(anonymous namespace)::";
    const auto visible = [&](std::string_view name) {
        return name.substr(name.starts_with(kAnonymous) ? kAnonymous.size() : 0);
    };
    const std::string bare = bare_name(function);
    if (is_built_in(visible(bare))) return true;
    if (extra_.empty()) return false;

    // Dropping the brackets lets the name split at every `::`, including those in `<Type>::f` and after
    // `(anonymous namespace)`.
    std::string plain = bare;
    std::erase_if(plain, [](char c) { return c == '<' || c == '>' || c == '(' || c == ')'; });
    if (matches_in_any_scope(extra_, plain) || matches_any(extra_, bare) ||
        matches_any(extra_, short_name(function))) {
        return true;
    }
    // A wildcard must not match inside parameters, unless the pattern has some.
    std::vector<std::string> with_arguments;
    std::ranges::copy_if(extra_, std::back_inserter(with_arguments), [](const std::string& pattern) {
        return pattern.find_first_of("(<") != std::string::npos;
    });
    return matches_any(with_arguments, function) || matches_in_any_scope(with_arguments, visible(function));
}

}  // namespace memreel::names
