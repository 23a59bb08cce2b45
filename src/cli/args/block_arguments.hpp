#pragma once

// The options that choose blocks, for all commands that take them.

#include <optional>
#include <string>
#include <vector>

#include "cli/args/command.hpp"
#include "query/tree/block_selection.hpp"

namespace memreel::cli {

inline Parameter since_option(std::optional<std::string>& target) {
    return option("--since", "T", "Only blocks allocated after this", target);
}

inline Parameter until_option(std::optional<std::string>& target) {
    return option("--until", "T", "Only blocks allocated up to this", target);
}

inline Parameter focus_option(std::vector<std::string>& target) {
    return option("--focus", "PATTERN", "Only stacks with such a function, file:FILE or module:MODULE",
                  target);
}

// Adds --thread and the bounds on size and lifetime, after --heap if that is there.
std::vector<Parameter> with_block_filters(std::vector<Parameter> parameters, query::BlockCriteria& target);

// Says in one printable line which blocks an answer is limited to. Empty if it is not.
std::string describe_filters(const query::BlockCriteria& criteria, const std::vector<std::string>& focus,
                             const std::optional<std::string>& since = {},
                             const std::optional<std::string>& until = {});

// The same as options for another command, each after a space.
std::string filters_as_options(const query::BlockCriteria& criteria, const std::vector<std::string>& focus,
                               const std::optional<std::string>& since,
                               const std::optional<std::string>& until);

}  // namespace memreel::cli
