#include "query/sites/frame_filter.hpp"

#include <algorithm>
#include <string_view>

#include "names/pattern.hpp"

namespace memreel::query {

FrameFilter::FrameFilter(const store::Trace& trace, FrameRules rules)
    : catalog_(trace.catalog()),
      frames_(trace.frames()),
      rules_(std::move(rules)),
      ranks_(trace, rules_.wrappers),
      first_roles_(catalog_.frames.size()) {
    size_t locations = 0;
    for (size_t frame = 0; frame < first_roles_.size(); ++frame) {
        first_roles_[frame] = static_cast<uint32_t>(locations);
        locations += frames_.locations(static_cast<FrameId>(frame)).size();
    }
    roles_.resize(locations);
    if (rules_.focus.empty()) return;

    std::vector<bool> focused_frames;
    for (size_t index = 0; index < catalog_.frames.size(); ++index) {
        const auto frame = static_cast<FrameId>(index);
        focused_frames.push_back(std::ranges::any_of(
            frames_.locations(frame),
            [&](const store::Location& location) { return matches(rules_.focus, frame, location); }));
    }
    // A stack's caller has a lower id, so one pass settles all stacks.
    focused_stacks_.push_back(false);
    for (const StackNode& node : std::span(catalog_.stacks).subspan(1)) {
        focused_stacks_.push_back(focused_stacks_[index_of(node.caller)] ||
                                  focused_frames[index_of(node.frame)]);
    }
}

bool FrameFilter::in_focus(StackId stack) const {
    return rules_.focus.empty() || focused_stacks_[index_of(stack)];
}

bool FrameFilter::is_hidden(Call call) {
    Role& role = known_role(call);
    if (!role.is_hidden) {
        role.is_hidden = matches(rules_.hide, catalog_[call.stack].frame, location(call)) ||
                         (rules_.hide_memtrace_frames && is_memtrace_frame(frames_[location(call).function]));
    }
    return *role.is_hidden;
}

SiteRank FrameFilter::rank_of(Call call) {
    Role& role = known_role(call);
    if (!role.rank) role.rank = ranks_.of(catalog_[call.stack].frame, location(call));
    return *role.rank;
}

FrameFilter::Call FrameFilter::innermost(StackId stack) const {
    return stack == StackId::kEmpty ? Call{} : Call{stack, static_cast<uint32_t>(chain(stack).size() - 1)};
}

FrameFilter::Call FrameFilter::caller_of(Call call) const {
    return call.inlined > 0 ? Call{call.stack, call.inlined - 1} : innermost(catalog_[call.stack].caller);
}

FrameFilter::Call FrameFilter::own_caller_of(Call call) {
    const Call caller = best_from(caller_of(call));
    return caller.stack != StackId::kEmpty && rank_of(caller) != SiteRank::kWrapper ? caller : Call{};
}

FrameFilter::Call FrameFilter::library_call(StackId stack) {
    const Call site = allocation_site(stack);
    Call callee;
    for (Call call = innermost(stack); call != site && site.stack != StackId::kEmpty;
         call = caller_of(call)) {
        if (!is_hidden(call) && rank_of(call) != SiteRank::kWrapper && has_symbol(call)) callee = call;
    }
    return callee;
}

FrameFilter::Call FrameFilter::first_asker(StackId stack) {
    // A long run of wrappers is not worth walking again for each stack.
    constexpr size_t kCallsTried = 64;
    const Call site = allocation_site(stack);
    if (site.stack == StackId::kEmpty) return site;
    Call call = innermost(stack);
    for (size_t tried = 0; call != site && (is_hidden(call) || rank_of(call) == SiteRank::kWrapper); ++tried)
        call = tried < kCallsTried ? caller_of(call) : site;
    return call;
}

FrameFilter::Call FrameFilter::unnamed_site(StackId stack) {
    for (const Call call : {allocation_site(stack), first_asker(stack)}) {
        if (call.stack != StackId::kEmpty && !has_symbol(call)) return call;
    }
    return {};
}

// `outer` is the best of the calls further out than `inner`, if there is one.
FrameFilter::Call FrameFilter::better_of(Call inner, Call outer) {
    if (is_hidden(inner)) return outer;
    if (outer.stack == StackId::kEmpty) return inner;
    const SiteRank rank = rank_of(inner);
    return rank == SiteRank::kWrapper || rank_of(outer) > rank ? outer : inner;
}

// The search goes outward to a call that ends it, and then chooses on its way back. A stack without any of
// the user's code is searched to its end, and recursion inside a library, such as the copy of a std::map,
// makes many stacks that share a long run of calls. So the answers of long searches are remembered for each
// stack.
FrameFilter::Call FrameFilter::best_from(Call call) {
    constexpr size_t kLongSearch = 16;
    Call best;
    passed_.clear();
    for (; call.stack != StackId::kEmpty; call = caller_of(call)) {
        if (!best_calls_.empty() && call == innermost(call.stack) && best_calls_[index_of(call.stack)]) {
            best = *best_calls_[index_of(call.stack)];
            break;
        }
        passed_.push_back(call);
        if (!is_hidden(call) && ends_search(rank_of(call))) break;
    }
    if (passed_.size() > kLongSearch) best_calls_.resize(catalog_.stacks.size());
    for (auto inner = passed_.rbegin(); inner != passed_.rend(); ++inner) {
        best = better_of(*inner, best);
        if (!best_calls_.empty() && *inner == innermost(inner->stack))
            best_calls_[index_of(inner->stack)] = best;
    }
    return best;
}

bool FrameFilter::matches(const std::vector<std::string>& patterns, FrameId frame,
                          const store::Location& location) const {
    return std::ranges::any_of(patterns, [&](std::string_view pattern) {
        if (take_prefix(pattern, "exact:")) return pattern == frames_[location.function];
        if (take_prefix(pattern, "file:")) return names::matches_pattern(pattern, frames_[location.file]);
        if (take_prefix(pattern, "module:")) {
            return names::matches_pattern(pattern, frames_.module_name(catalog_[frame].module));
        }
        return names::matches_pattern(pattern, frames_[location.function]);
    });
}

}  // namespace memreel::query
