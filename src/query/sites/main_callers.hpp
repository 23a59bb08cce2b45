#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "query/sites/stacks.hpp"

namespace memreel::query {

// The usual way to an allocation site, innermost first. It goes on while one chain of callers has over half
// of the site's weight.
struct MainCallers {
    std::vector<store::NameId> callers;
    std::vector<double> caller_shares;  // of that weight, through each caller and all before it; 1 is all
    // The library's function that the site called for over half of that weight, such as `read_csv` or `import
    // json`.
    std::string library_call;
};

// `weights` has the stacks of one allocation site.
MainCallers main_callers(SiteNames& names, const absl::flat_hash_map<StackId, uint64_t>& weights);

}  // namespace memreel::query
