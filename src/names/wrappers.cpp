#include "names/wrappers.hpp"

#include <algorithm>
#include <unordered_set>

#include "names/origin.hpp"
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

// Whether a Rust path begins with a crate of the standard library.
bool is_standard_path(std::string_view path) {
    return std::ranges::any_of(
        std::initializer_list<std::string_view>{"alloc::", "core::", "std::", "hashbrown::"},
        [&](std::string_view crate) { return path.starts_with(crate); });
}

// Judges a function of Rust by its bare name alone.
bool is_standard_rust(std::string_view name) {
    if (!name.starts_with('<')) return is_standard_path(name);

    // `<Type as Trait>::f` is the program's own code if either the type or the trait is the program's.
    const auto is_standard = [](std::string_view path) {
        path.remove_prefix(std::min(path.find_first_not_of("&*[("), path.size()));
        if (path.starts_with("mut ") || path.starts_with("dyn ")) path.remove_prefix(4);
        return path.find("::") == std::string_view::npos || is_standard_path(path);
    };
    const std::string_view owner = name.substr(1, name.rfind(">::") - 1);
    const size_t as = owner.find(" as ");
    const bool is_slice = owner.starts_with('[') || owner.starts_with("&[");
    if (as == std::string_view::npos)
        return name.find(">::") != std::string_view::npos && (is_slice || is_standard(owner));
    const std::string_view trait = owner.substr(as + 4);
    // The library implements these for every type. Rust's v0 mangling then names the program's type, not `T`.
    const bool is_blanket =
        std::ranges::any_of(std::initializer_list<std::string_view>{"::Spec", "::ConvertVec", "::ToString",
                                                                    "::Into$", "::CloneToUninit"},
                            [&](std::string_view part) { return matches_pattern(part, trait); });
    return (is_standard(trait) || trait.starts_with("<[")) &&
           (is_blanket || is_slice || is_standard(owner.substr(0, as)));
}

bool is_rust_allocator(std::string_view name, std::string_view file) {
    // With line-tables-only, the methods of a GlobalAlloc have nothing but their own names.
    return name.find(" as core::alloc::") != std::string_view::npos ||
           (file.ends_with(".rs") && (name == "alloc" || name == "alloc_zeroed"));
}

std::string_view without_anonymous(std::string_view name) {
    constexpr std::string_view kUnnamedScope = "(anonymous namespace)::";
    return name.substr(name.starts_with(kUnnamedScope) ? kUnnamedScope.size() : 0);
}

bool is_built_in(std::string_view function, std::string_view file) {
    static const BuiltInWrappers built_in;
    const std::string bare = bare_name(function);
    const std::string_view name = without_anonymous(bare);
    if (is_operator_new(name) || built_in.contains(name) || is_rust_allocator(name, file)) return true;
    if (is_standard_source(file)) return true;
    // A C++ program may have a namespace `core` too, but its names end in parameters.
    const bool may_be_rust = file.empty() ? !function.ends_with(')') && !function.ends_with(" const")
                                          : file.find("library/") != std::string_view::npos;
    return may_be_rust && is_standard_rust(name);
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
    return is_built_in(function, file) || is_listed(function);
}

bool AllocatorWrappers::is_listed(std::string_view function) const {
    if (extra_.empty()) return false;
    const std::string bare = bare_name(function);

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
    return matches_any(with_arguments, function) ||
           matches_in_any_scope(with_arguments, without_anonymous(function));
}

}  // namespace memreel::names
