#pragma once

#include "query/graph/holder_path.hpp"
#include "query/graph/holders.hpp"
#include "query/graph/leaks.hpp"

namespace memreel::cli {

// `at exit (1.250 s, 20.0 ms after the time asked for)`
std::string describe_snapshot_time(const query::ChosenSnapshot& chosen);
void print_snapshot_heading(const query::ChosenSnapshot& chosen);
// On standard error, so that they are seen beside JSON too.
void warn_of_caveats(const query::ChosenSnapshot& chosen);

// At most `limit` groups, each with `frames` of its stack.
void print_leaks(const store::Trace& trace, const query::Leaks& leaks, query::SiteNames& names, size_t limit,
                 size_t frames);
// Holders below `min_share` of all, or of all change, are summed up in one line.
void print_holders(const store::Trace& trace, const query::Holders& holders, query::SiteNames& names,
                   double min_share);
void print_holder_path(const store::Trace& trace, const query::HolderPath& path, query::SiteNames& names);

}  // namespace memreel::cli
