#include "query/sites/frame_filter.hpp"

#include <algorithm>

#include "names/pattern.hpp"

namespace memreel::query {
namespace {

// `file::open` is a function in a namespace.
bool take_prefix(std::string_view& pattern, std::string_view prefix) {
    if (!pattern.starts_with(prefix) || pattern.substr(prefix.size()).starts_with(':')) return false;
    pattern.remove_prefix(prefix.size());
    return true;
}

}  // namespace

FrameFilter::FrameFilter(const store::Trace& trace, const FrameRules& rules)
    : catalog_(trace.catalog()), frames_(trace.frames()), rules_(rules), names_(trace, rules.wrappers) {
    std::vector<bool> focused_frames;
    for (size_t index = 0; index < catalog_.frames.size(); ++index) {
        const auto frame = static_cast<FrameId>(index);
        const std::span<const store::Location> locations = frames_.locations(frame);
        first_verdicts_.push_back(static_cast<uint32_t>(hidden_.size()));
        hidden_.resize(hidden_.size() + locations.size());
        focused_frames.push_back(std::ranges::any_of(locations, [&](const store::Location& location) {
            return matches(rules.focus, frame, location);
        }));
    }
    if (rules.focus.empty()) return;
    focused_stacks_.push_back(false);
    for (const StackNode& node : std::span(catalog_.stacks).subspan(1)) {
        focused_stacks_.push_back(focused_stacks_[index_of(node.caller)] ||
                                  focused_frames[index_of(node.frame)]);
    }
}

bool FrameFilter::in_focus(StackId stack) { return rules_.focus.empty() || focused_stacks_[index_of(stack)]; }

bool FrameFilter::is_hidden(Call call) {
    const FrameId frame = catalog_[call.stack].frame;
    Verdict& verdict = hidden_[first_verdicts_[index_of(frame)] + call.inlined];
    if (verdict == Verdict::kUnknown) {
        const bool hidden =
            matches(rules_.hide, frame, location(call)) ||
            (rules_.hide_memtrace_frames && is_memtrace_frame(frames_[location(call).function]));
        verdict = hidden ? Verdict::kYes : Verdict::kNo;
    }
    return verdict == Verdict::kYes;
}

FrameFilter::Call FrameFilter::innermost(StackId stack) const {
    return stack == StackId::kEmpty ? Call{} : Call{stack, static_cast<uint32_t>(chain(stack).size() - 1)};
}

FrameFilter::Call FrameFilter::caller_of(Call call) const {
    return call.inlined > 0 ? Call{call.stack, call.inlined - 1} : innermost(catalog_[call.stack].caller);
}

FrameFilter::Call FrameFilter::allocation_site(StackId stack) {
    Call found;
    for (Call call = innermost(stack); call.stack != StackId::kEmpty; call = caller_of(call)) {
        if (is_hidden(call)) continue;
        found = call;
        if (!names_.is_wrapper(location(call))) break;
    }
    return found;
}

bool FrameFilter::matches(const std::vector<std::string>& patterns, FrameId frame,
                          const store::Location& location) const {
    return std::ranges::any_of(patterns, [&](std::string_view pattern) {
        if (take_prefix(pattern, "file:")) return names::matches_pattern(pattern, frames_[location.file]);
        if (take_prefix(pattern, "module:")) {
            return names::matches_pattern(pattern, frames_.module_name(catalog_[frame].module));
        }
        return names::matches_pattern(pattern, frames_[location.function]);
    });
}

}  // namespace memreel::query
