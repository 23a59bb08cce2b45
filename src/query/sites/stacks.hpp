#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>
#include <vector>

#include "names/wrappers.hpp"
#include "store/trace.hpp"

namespace memreel::query {

// Outermost first, inlined functions included.
std::vector<store::Location> locations_of(const store::Trace& trace, StackId stack);

// Whether MemTrace leaves the function out of its trees: its own hooks and Windows' start-up code.
bool is_memtrace_frame(std::string_view function);

// Names a stack by the function that asked for the memory, not by those that passed the request on.
class SiteNames {
public:
    SiteNames(const store::Trace& trace, std::vector<std::string> extra_wrappers);

    // The first location from the inside that is no wrapper. If all are, the outermost; with no
    // stack, one whose function is NameId::kNone.
    store::Location allocation_site(StackId stack);
    // At most `most`, innermost first, from the allocation site outward, wrappers skipped.
    std::vector<store::Location> callers(StackId stack, size_t most);
    // The same for the stacks of one list. Where one starts like another, it goes from the allocation site
    // straight to the caller that tells them apart, and an empty Location stands for those between.
    std::vector<std::vector<store::Location>> distinct_callers(std::span<const StackId> stacks, size_t most);

    bool is_wrapper(const store::Location& location);

private:
    const Catalog& catalog_;
    const store::FrameConverter& frames_;
    names::AllocatorWrappers wrappers_;
    absl::flat_hash_map<std::pair<store::NameId, store::NameId>, bool> is_wrapper_;
};

}  // namespace memreel::query
