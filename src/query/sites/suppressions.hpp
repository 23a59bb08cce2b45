#pragma once

#include "store/trace.hpp"

namespace memreel::query {

// A `leak:PATTERN` line of a LeakSanitizer suppression file, and what it has suppressed so far.
struct Suppression {
    std::string pattern;
    std::string file;
    size_t line = 0;
    uint64_t bytes = 0;
    uint64_t blocks = 0;
};

std::vector<Suppression> read_suppressions(std::span<const std::string> paths);

// Takes the live blocks out of each site that has a frame whose function, source file or module
// matches a rule. As in LeakSanitizer, the credit goes to the first rule for the innermost such frame.
void suppress(const store::Trace& trace, std::span<Suppression> rules, std::span<SiteTotal> sites);

// By site, the rule that would suppress it, or null.
std::vector<Suppression*> rules_of_sites(const store::Trace& trace, std::span<Suppression> rules);

}  // namespace memreel::query
