#include "export/pprof_drops.hpp"

#include <absl/container/flat_hash_set.h>

#include <set>

#include "base/text.hpp"
#include "query/sites/frame_filter.hpp"

namespace memreel::exports {
namespace {

// pprof matches a name without a leading dot, and up to its parameters.
std::string_view as_pprof_matches(std::string_view function) {
    if (function.starts_with('.')) function.remove_prefix(1);
    for (size_t at = 0; (at = function.find('(', at)) != std::string_view::npos; ++at) {
        const bool is_in_name =
            function.substr(at).starts_with("(anonymous namespace)") ||
            (function.substr(0, at).ends_with("operator") && function.substr(at).starts_with("()"));
        if (!is_in_name) return function.substr(0, at);
    }
    return function;
}

}  // namespace

// pprof drops the outermost frame that matches, and all inside it. So a pattern such as `std::.*` would drop
// the user's code under a std::thread too. Instead this lists, for each stack, the outermost wrapper whose
// name is never seen further out than a site.
std::string frames_to_drop(const store::Trace& trace, std::span<const StackId> stacks) {
    using Call = query::FrameFilter::Call;
    query::FrameFilter filter(trace, {.hide_memtrace_frames = false});
    const auto name_of = [&](Call call) {
        return as_pprof_matches(trace.frames()[filter.location(call).function]);
    };
    const auto for_each_wrapper = [&](StackId stack, auto visit) {
        const Call site = filter.allocation_site(stack);
        Call call = filter.innermost(stack);
        for (; call != site && filter.rank_of(call) <= query::SiteRank::kFoundation;
             call = filter.caller_of(call))
            visit(call);
        return call;
    };

    absl::flat_hash_set<std::string_view> kept;
    std::vector<bool> is_kept(trace.catalog().stacks.size());
    for (const StackId stack : stacks) {
        for (Call call = for_each_wrapper(stack, [](Call) {}); call.stack != StackId::kEmpty;
             call = filter.caller_of(call)) {
            if (call == filter.innermost(call.stack)) {
                if (is_kept[index_of(call.stack)]) break;
                is_kept[index_of(call.stack)] = true;
            }
            kept.insert(name_of(call));
        }
    }
    std::set<std::string_view> dropped;
    for (const StackId stack : stacks) {
        std::string_view outermost;
        for_each_wrapper(stack, [&](Call call) {
            if (!kept.contains(name_of(call))) outermost = name_of(call);
        });
        if (!outermost.empty()) dropped.insert(outermost);
    }

    // Go refuses to compile a much larger expression, and pprof then refuses the profile.
    constexpr size_t kMaxPatternBytes = 1 << 20;
    std::string pattern;
    for (const std::string_view name : dropped) {
        if (pattern.size() > kMaxPatternBytes) break;
        // A name that would be changed on its way into the profile cannot be quoted reliably.
        if (printable(name) != name || name.find('\\') != std::string_view::npos) continue;
        if (!pattern.empty()) pattern += '|';
        pattern.append("\\Q").append(name).append("\\E");
    }
    return pattern;
}

}  // namespace memreel::exports
