#include "query/sites/stacks.hpp"

#include <algorithm>
#include <array>
#include <numeric>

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

bool is_memtrace_frame(std::string_view function) {
    static constexpr std::array<std::string_view, 7> kNames = {"MemTrace::Encoder::BeginEvent",
                                                               "MemTrace::HeapAllocate",
                                                               "MemTrace::HeapFree",
                                                               "__tmainCRTStartup",
                                                               "wWinMainCRTStartup",
                                                               "BaseThreadInitThunk",
                                                               "RtlUserThreadStart"};
    // Symbols from ELF files carry their parameters.
    return std::ranges::find(kNames, function.substr(0, function.find('('))) != kNames.end();
}

SiteNames::SiteNames(const store::Trace& trace, std::vector<std::string> extra_wrappers)
    : catalog_(trace.catalog()), frames_(trace.frames()), wrappers_(std::move(extra_wrappers)) {}

store::Location SiteNames::allocation_site(StackId stack) {
    const std::vector<store::Location> first = callers(stack, 1);
    return first.empty() ? store::Location{} : first.front();
}

std::vector<store::Location> SiteNames::callers(StackId stack, size_t most) {
    std::vector<store::Location> found;
    const store::Location* outermost = nullptr;
    for (; stack != StackId::kEmpty && found.size() < most; stack = catalog_[stack].caller) {
        const std::span<const store::Location> chain = frames_.locations(catalog_[stack].frame);
        for (auto at = chain.rbegin(); at != chain.rend() && found.size() < most; ++at) {
            if (!is_wrapper(*at)) found.push_back(*at);
        }
        outermost = &chain.front();
    }
    if (found.empty() && outermost != nullptr) found.push_back(*outermost);
    return found;
}

std::vector<std::vector<store::Location>> SiteNames::distinct_callers(std::span<const StackId> stacks,
                                                                      size_t most) {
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
        chain.resize(std::min(chain.size(), most + (skips ? 1 : 0)));
    }
    return chains;
}

bool SiteNames::is_wrapper(const store::Location& location) {
    const auto [known, added] = is_wrapper_.try_emplace({location.function, location.file});
    if (added) {
        const std::string& function = frames_[location.function];
        known->second = is_memtrace_frame(function) || wrappers_.contains(function, frames_[location.file]);
    }
    return known->second;
}

}  // namespace memreel::query
