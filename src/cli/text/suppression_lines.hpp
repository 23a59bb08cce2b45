#pragma once

// What `check` and `report` share about suppression files.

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

// Adds the keys `suppressions` and `unused_suppressions`. A template, to spare others the JSON header.
template <class Json>
void add_suppressions(std::span<const query::Suppression> rules, Json& object) {
    object["suppressions"] = Json::array();
    object["unused_suppressions"] = Json::array();
    for (const query::Suppression& rule : rules) {
        if (rule.blocks == 0) object["unused_suppressions"].push_back(rule.pattern);
        object["suppressions"].push_back({{"pattern", rule.pattern},
                                          {"file", rule.file},
                                          {"line", rule.line},
                                          {"bytes", rule.bytes},
                                          {"count", rule.blocks}});
    }
}

}  // namespace memreel::cli
