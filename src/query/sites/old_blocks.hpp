#pragma once

#include "store/trace.hpp"

namespace memreel::query {

// Whether the site stands for blocks that were found at an attach. They are of any type, and their sizes are
// not those that were asked for but those that malloc gave.
inline bool is_before_attach(const store::Trace& trace, SiteId site) {
    const Catalog& catalog = trace.catalog();
    const size_t module = index_of(catalog[catalog[catalog[site].stack].frame].module);
    const std::span<const Module> modules = trace.frames().modules();
    return module < modules.size() && modules[module].path == kBeforeAttach;
}

}  // namespace memreel::query
