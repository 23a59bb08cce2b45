#pragma once

#include "mono/aot_profile.hpp"

namespace memreel::aot {

// Regular expressions, searched for in printed names.
struct NameFilter {
    std::optional<std::string> keep;
    std::optional<std::string> skip;

    bool operator==(const NameFilter&) const = default;
};

// aprofutil's filter flags. The counts apply to the methods that the names let through.
struct Filter {
    NameFilter module;
    NameFilter type;
    NameFilter method;
    std::optional<uint64_t> skip_count;
    std::optional<uint64_t> take_count;

    bool operator==(const Filter&) const = default;
};

struct Selection {
    std::vector<Index> modules;
    std::vector<Index> types;
    std::vector<Index> methods;
};

// Selects the methods that pass the filter, with their types and modules, in the order of first use. An empty
// filter selects everything. As in aprofutil, a type filter without a method filter also selects every type
// that it matches.
Selection select(const Profile& profile, const Filter& filter);

// Returns a profile of the selection and all that it refers to, renumbered. With an empty filter it returns
// the profile unchanged.
Profile filtered(const Profile& profile, const Filter& filter);

}  // namespace memreel::aot
