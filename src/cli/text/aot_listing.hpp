#pragma once

#include "mono/aot_selection.hpp"

namespace memreel::cli {

struct AotLists {
    bool modules = false;
    bool types = false;
    bool methods = false;
    bool summary = false;

    bool any() const { return modules || types || methods || summary; }
};

// As aprofutil does.
void print_aot_lists(const aot::Profile& profile, const aot::Selection& selection, const AotLists& lists);
void print_aot_json(const aot::Profile& profile, const aot::Selection& selection);

}  // namespace memreel::cli
