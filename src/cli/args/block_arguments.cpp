#include "cli/args/block_arguments.hpp"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/text/format.hpp"

namespace memreel::cli {

std::vector<Parameter> with_block_filters(std::vector<Parameter> parameters, query::BlockCriteria& target) {
    const auto heap = std::ranges::find(parameters, "--heap", &Parameter::names);
    parameters.insert(
        heap == parameters.end() ? heap : heap + 1,
        {option("--thread", "NAME", "Only blocks that a thread of this name allocated; * is a wildcard",
                target.threads),
         option("--min-block-size", "SIZE", "Only blocks of at least this size", target.min_size),
         option("--max-block-size", "SIZE", "Only blocks of at most this size", target.max_size),
         option("--min-lifetime", "DURATION",
                "Only blocks that live at least this long; one that is never freed lives to the end",
                target.min_lifetime),
         option("--max-lifetime", "DURATION", "Only blocks that live at most this long",
                target.max_lifetime)});
    return parameters;
}

std::string describe_filters(const query::BlockCriteria& criteria, const std::vector<std::string>& focus,
                             const std::optional<std::string>& since,
                             const std::optional<std::string>& until) {
    std::vector<std::string> parts;
    const auto add_bounds = [&](const std::string& what, const std::optional<std::string>& least,
                                const std::optional<std::string>& most) {
        if (least && most) {
            parts.push_back(what + " " + *least + " to " + *most);
        } else if (least || most) {
            parts.push_back(what + (least ? " at least " + *least : " at most " + *most));
        }
    };
    if (since || until)
        parts.push_back("allocated" + (since ? " after " + *since : "") + (until ? " up to " + *until : ""));
    add_bounds("of", criteria.min_size, criteria.max_size);
    if (!criteria.threads.empty()) parts.push_back("from thread " + absl::StrJoin(criteria.threads, " or "));
    if (!focus.empty()) parts.push_back("under " + absl::StrJoin(focus, " or "));
    add_bounds("that live", criteria.min_lifetime, criteria.max_lifetime);
    return parts.empty() ? "" : printable("Only blocks " + absl::StrJoin(parts, ", "));
}

std::string filters_as_options(const query::BlockCriteria& criteria, const std::vector<std::string>& focus,
                               const std::optional<std::string>& since,
                               const std::optional<std::string>& until) {
    std::string options;
    const auto add = [&](const std::string& name, const std::optional<std::string>& value) {
        if (value) options += " " + name + " " + shell_word(*value);
    };
    add("--since", since);
    add("--until", until);
    for (const std::string& pattern : focus) add("--focus", pattern);
    for (const std::string& thread : criteria.threads) add("--thread", thread);
    add("--min-block-size", criteria.min_size);
    add("--max-block-size", criteria.max_size);
    add("--min-lifetime", criteria.min_lifetime);
    add("--max-lifetime", criteria.max_lifetime);
    return options;
}

}  // namespace memreel::cli
