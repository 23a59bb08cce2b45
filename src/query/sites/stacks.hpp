#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "query/sites/frame_filter.hpp"

namespace memreel::query {

// The functions, files and lines of a stack: outermost first, inlined functions included.
std::vector<store::Location> locations_of(const store::Trace& trace, StackId stack);
// The functions alone, as JSON gives a stack.
std::vector<std::string_view> functions_of(const store::Trace& trace, StackId stack);

// Whether some frame of the trace lies in this source file.
bool names_source_file(const store::Trace& trace, std::string_view file);

// Names a stack by the function that asked for the memory, not by those that passed the request on.
// The rule is FrameFilter::allocation_site().
class SiteNames {
public:
    SiteNames(const store::Trace& trace, std::vector<std::string> extra_wrappers);

    // With no stack, the location's function is NameId::kNone.
    store::Location allocation_site(StackId stack);
    // The frame that holds that location.
    std::optional<FrameId> allocation_frame(StackId stack);
    // The allocation site if it has no symbol, or else the innermost call that is no wrapper, if that has
    // none.
    std::optional<FrameId> unnamed_frame(StackId stack);
    // The function of a library that the allocation site called, or an empty Location if it called a wrapper.
    store::Location library_call(StackId stack);
    // The same as text, for a report. For a site in Python it may also be like `import json`.
    std::string library_call_name(StackId stack);
    // How many functions of the stack lie inside the allocation site, inlined ones included.
    size_t calls_inside_site(StackId stack);

    // The allocation site and then its callers, without wrappers, up to `limit` in all.
    std::vector<store::Location> callers(StackId stack, size_t limit);
    // The same for the stacks of one list. Where a stack begins like another, it goes from the allocation
    // site straight to the caller that tells the two apart, and an empty Location stands for those between.
    std::vector<std::vector<store::Location>> distinct_callers(std::span<const StackId> stacks, size_t limit);

    bool is_wrapper(const store::Location& location) { return filter_.is_wrapper(location); }

private:
    const store::Trace& trace_;
    const Catalog& catalog_;
    FrameFilter filter_;
};

// One line of code that asks one heap for memory, however it was reached. Rankings have a row for each.
struct AllocationSite {
    HeapId heap{};
    store::Location location;
};

// Numbers the allocation sites in the order in which they are first met.
class AllocationSites {
public:
    explicit AllocationSites(SiteNames& names) : names_(names) {}

    uint32_t number_of(const Site& site);
    const AllocationSite& operator[](size_t number) const { return sites_[number]; }
    size_t size() const { return sites_.size(); }

private:
    SiteNames& names_;
    absl::flat_hash_map<std::tuple<HeapId, store::NameId, store::NameId, uint32_t>, uint32_t> numbers_;
    std::vector<AllocationSite> sites_;
};

}  // namespace memreel::query
