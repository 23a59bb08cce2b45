#include "query/sites/stacks.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace memreel::query {

std::vector<store::Location> locations_of(const store::Trace& trace, StackId stack) {
    const Catalog& catalog = trace.catalog();
    const store::FrameConverter& frames = trace.frames();
    std::vector<store::Location> locations;
    for (; stack != StackId::kEmpty; stack = catalog[stack].caller) {
        const std::span<const store::Location> chain = frames.locations(catalog[stack].frame);
        locations.insert(locations.end(), chain.rbegin(), chain.rend());
    }
    std::ranges::reverse(locations);
    return locations;
}

std::vector<std::string_view> functions_of(const store::Trace& trace, StackId stack) {
    const store::FrameConverter& frames = trace.frames();
    std::vector<std::string_view> functions;
    for (const store::Location& location : locations_of(trace, stack))
        functions.push_back(frames[location.function]);
    return functions;
}

bool names_source_file(const store::Trace& trace, std::string_view file) {
    const store::FrameConverter& frames = trace.frames();
    for (size_t frame = 0; frame < trace.catalog().frames.size(); ++frame) {
        for (const store::Location& location : frames.locations(static_cast<FrameId>(frame))) {
            if (frames[location.file] == file) return true;
        }
    }
    return false;
}

SiteNames::SiteNames(const store::Trace& trace, std::vector<std::string> extra_wrappers)
    : trace_(trace), catalog_(trace.catalog()), filter_(trace, {.wrappers = std::move(extra_wrappers)}) {}

store::Location SiteNames::allocation_site(StackId stack) {
    const FrameFilter::Call call = filter_.allocation_site(stack);
    return call.stack == StackId::kEmpty ? store::Location{} : filter_.location(call);
}

std::optional<FrameId> SiteNames::allocation_frame(StackId stack) {
    const FrameFilter::Call call = filter_.allocation_site(stack);
    return call.stack == StackId::kEmpty ? std::nullopt : std::optional(catalog_[call.stack].frame);
}

std::optional<FrameId> SiteNames::unnamed_frame(StackId stack) {
    const FrameFilter::Call call = filter_.unnamed_site(stack);
    return call.stack == StackId::kEmpty ? std::nullopt : std::optional(catalog_[call.stack].frame);
}

store::Location SiteNames::library_call(StackId stack) {
    const FrameFilter::Call call = filter_.library_call(stack);
    return call.stack == StackId::kEmpty ? store::Location{} : filter_.location(call);
}

size_t SiteNames::calls_inside_site(StackId stack) {
    const FrameFilter::Call site = filter_.allocation_site(stack);
    size_t calls = 0;
    for (FrameFilter::Call call = filter_.innermost(stack); call != site; call = filter_.caller_of(call))
        ++calls;
    return calls;
}

std::vector<store::Location> SiteNames::callers(StackId stack, size_t limit) {
    std::vector<store::Location> found;
    for (FrameFilter::Call call; found.size() < limit; found.push_back(filter_.location(call))) {
        call = found.empty() ? filter_.allocation_site(stack) : filter_.own_caller_of(call);
        if (call.stack == StackId::kEmpty) break;
    }
    return found;
}

std::vector<std::vector<store::Location>> SiteNames::distinct_callers(std::span<const StackId> stacks,
                                                                      size_t limit) {
    constexpr size_t kCompared = 128;
    std::vector<std::vector<store::Location>> chains;
    chains.reserve(stacks.size());
    for (const StackId stack : stacks) chains.push_back(callers(stack, kCompared));
    std::vector<size_t> order(chains.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](size_t a, size_t b) { return chains[a] < chains[b]; });

    // The chain that shares most with another is next to it in that order.
    std::vector<size_t> shared(chains.size());
    for (size_t i = 1; i < order.size(); ++i) {
        const std::vector<store::Location>& chain = chains[order[i]];
        shared[order[i]] = std::ranges::mismatch(chain, chains[order[i - 1]]).in1 - chain.begin();
        shared[order[i - 1]] = std::max(shared[order[i - 1]], shared[order[i]]);
    }
    for (size_t i = 0; i < chains.size(); ++i) {
        std::vector<store::Location>& chain = chains[i];
        const bool skips = shared[i] > 1 && shared[i] < chain.size();
        if (skips)
            *chain.erase(chain.begin() + 1, chain.begin() + static_cast<ptrdiff_t>(shared[i]) - 1) = {};
        chain.resize(std::min(chain.size(), limit + (skips ? 1 : 0)));
    }
    return chains;
}

uint32_t AllocationSites::number_of(const Site& site) {
    const store::Location location = names_.allocation_site(site.stack);
    const auto [known, added] =
        numbers_.try_emplace({site.heap, location.function, location.file, location.line}, sites_.size());
    if (added) sites_.push_back({site.heap, location});
    return known->second;
}

}  // namespace memreel::query
