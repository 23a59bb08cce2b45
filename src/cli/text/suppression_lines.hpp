#pragma once

// What `check` and `report` share about suppression files.

#include "base/json.hpp"
#include "cli/args/command.hpp"
#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"
#include "query/sites/suppressions.hpp"

namespace memreel::cli {

inline Parameter suppressions_option(std::vector<std::string>& target) {
    return option("--suppressions", "FILE", "Leaks to leave out, as LeakSanitizer's leak:PATTERN lines",
                  target);
}

// `leak:PATTERN (FILE:LINE)`
inline std::string describe_rule(const query::Suppression& rule) {
    return printable(fmt::format("leak:{} ({}:{})", rule.pattern, rule.file, rule.line));
}

// `Unused suppression` or `Suppressed 1.00 KiB in 2 blocks`
inline std::string describe_use(const query::Suppression& rule) {
    if (rule.blocks == 0) return "Unused suppression";
    return fmt::format("Suppressed {} in {}", format_bytes(rule.bytes), counted(rule.blocks, "block"));
}

// Adds the keys `suppressions` and `unused_suppressions`.
inline void add_suppressions(std::span<const query::Suppression> rules, Json& object) {
    Json all = Json::array();
    Json unused = Json::array();
    for (const query::Suppression& rule : rules) {
        if (rule.blocks == 0) unused.push(rule.pattern);
        all.push(Json::object({{"pattern", rule.pattern},
                               {"file", rule.file},
                               {"line", rule.line},
                               {"bytes", rule.bytes},
                               {"count", rule.blocks}}));
    }
    object.add({{"suppressions", all}, {"unused_suppressions", unused}});
}

}  // namespace memreel::cli
