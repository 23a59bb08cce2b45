#include "query/sites/site_ranks.hpp"

#include <algorithm>
#include <array>

#include "names/pattern.hpp"
#include "query/sites/runtime_blocks.hpp"

namespace memreel::query {
namespace {

SiteRank rank_of_origin(names::Origin origin) {
    switch (origin) {
        case names::Origin::kFoundation: return SiteRank::kFoundation;
        case names::Origin::kDependency: return SiteRank::kDependency;
        case names::Origin::kOwn: break;
    }
    return SiteRank::kOwn;
}

bool any_pattern_matches(const std::vector<std::string>& patterns, std::string_view text) {
    return !text.empty() && std::ranges::any_of(patterns, [&](const auto& each) {
        return names::matches_pattern(each, text);
    });
}

}  // namespace

// Two colons are no prefix: `file::open` is a function in a namespace.
bool take_prefix(std::string_view& pattern, std::string_view prefix) {
    if (!pattern.starts_with(prefix) || pattern.substr(prefix.size()).starts_with(':')) return false;
    pattern.remove_prefix(prefix.size());
    return true;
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

SiteRanks::SiteRanks(const store::Trace& trace, const std::vector<std::string>& patterns)
    : trace_(trace),
      python_(trace),
      wrappers_(sort_patterns(patterns, false)),
      claims_(sort_patterns(patterns, true)),
      wrapper_names_(wrappers_.functions),
      claimed_names_(claims_.functions) {}

SiteRanks::Patterns SiteRanks::sort_patterns(const std::vector<std::string>& patterns, bool claims) {
    Patterns sorted;
    for (std::string_view pattern : patterns) {
        if (pattern.starts_with('!') != claims) continue;
        if (claims) pattern.remove_prefix(1);
        std::vector<std::string>& list = take_prefix(pattern, "file:")     ? sorted.files
                                         : take_prefix(pattern, "module:") ? sorted.modules
                                                                           : sorted.functions;
        list.emplace_back(pattern);
    }
    return sorted;
}

SiteRank SiteRanks::of(FrameId frame, const store::Location& location) {
    // The markers are outermost, and stand for the callers that are not known.
    if (frame < FrameId::kFirstReal) return SiteRank::kKeeper;
    const store::FrameConverter& frames = trace_.frames();
    const Verdict module = verdict_on(trace_.catalog()[frame].module);
    const Verdict function = verdict_on(location, module.is_python);
    if (function.is_claimed) return SiteRank::kOwn;
    if (std::min(module.rank, function.rank) == SiteRank::kWrapper) return SiteRank::kWrapper;
    if (!frames.has_symbol(frame))
        return module.rank == SiteRank::kFoundation ? SiteRank::kUnnamedFoundation : SiteRank::kUnnamed;
    // What a claimed module has inlined from other libraries is still theirs.
    if (module.is_claimed) return function.rank == SiteRank::kFoundation ? function.rank : SiteRank::kOwn;
    if (module.is_runtime && is_kept_by_runtime(trace_, frame)) return SiteRank::kKeeper;
    if (may_be_static_runtime(trace_, frame)) {
        if (is_kept_by_runtime(trace_, frame)) return SiteRank::kKeeper;
        // Such names are reserved for the runtime.
        if (frames[location.function].starts_with('_')) return std::min(SiteRank::kFoundation, function.rank);
    }
    return std::min(module.rank, function.rank);
}

SiteRanks::Verdict SiteRanks::verdict_on(const store::Location& location, bool is_python) {
    const auto [known, added] = functions_.try_emplace({location.function, location.file});
    Verdict& verdict = known->second;
    if (!added) return verdict;
    const std::string& function = trace_.frames()[location.function];
    const std::string& file = trace_.frames()[location.file];
    if (claimed_names_.is_listed(function) || any_pattern_matches(claims_.files, file)) {
        verdict.is_claimed = true;
    } else if (is_python) {
        const bool is_wrapper =
            wrapper_names_.is_listed(function) || any_pattern_matches(wrappers_.files, file);
        verdict.rank = is_wrapper ? SiteRank::kWrapper : rank_of_origin(python_.of_source(file));
    } else if (is_memtrace_frame(function) || wrapper_names_.contains(function, file) ||
               any_pattern_matches(wrappers_.files, file)) {
        verdict.rank = SiteRank::kWrapper;
    } else {
        verdict.rank = rank_of_origin(names::origin_of_source(function, file));
    }
    return verdict;
}

SiteRanks::Verdict SiteRanks::verdict_on(ModuleId module) {
    const auto [known, added] = modules_.try_emplace(module);
    Verdict& verdict = known->second;
    const std::span<const Module> modules = trace_.frames().modules();
    if (!added || index_of(module) >= modules.size()) return verdict;
    const std::string name = trace_.frames().module_name(module);
    verdict.is_runtime = is_runtime_module(name);
    verdict.is_python = modules[index_of(module)].kind == ModuleKind::kPython;
    if (any_pattern_matches(claims_.modules, name)) {
        verdict.is_claimed = true;
    } else if (any_pattern_matches(wrappers_.modules, name)) {
        verdict.rank = SiteRank::kWrapper;
    } else {
        const std::string& path = modules[index_of(module)].path;
        verdict.rank = rank_of_origin(python_.of_module(path).value_or(names::origin_of_module(path)));
    }
    return verdict;
}

}  // namespace memreel::query
