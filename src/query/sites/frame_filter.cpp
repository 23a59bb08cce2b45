#include "query/sites/frame_filter.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>

#include "names/pattern.hpp"

namespace memreel::query {
namespace {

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

}  // namespace

FrameFilter::FrameFilter(const store::Trace& trace, FrameRules rules)
    : catalog_(trace.catalog()),
      frames_(trace.frames()),
      rules_(std::move(rules)),
      wrappers_(rules_.wrappers),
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
    if (role == Role::kUnknown) {
        const bool hidden =
            matches(rules_.hide, catalog_[call.stack].frame, location(call)) ||
            (rules_.hide_memtrace_frames && is_memtrace_frame(frames_[location(call).function]));
        role = hidden ? Role::kHidden : Role::kShown;
    }
    return role == Role::kHidden;
}

bool FrameFilter::is_wrapper(const store::Location& location) {
    const auto [known, added] = is_wrapper_.try_emplace({location.function, location.file});
    if (added) {
        const std::string& function = frames_[location.function];
        known->second = is_memtrace_frame(function) || wrappers_.contains(function, frames_[location.file]);
    }
    return known->second;
}

FrameFilter::Role FrameFilter::role_of(Call call) {
    Role& role = known_role(call);
    if ((role == Role::kUnknown || role == Role::kShown) && !is_hidden(call))
        role = is_wrapper(location(call)) ? Role::kWrapper : Role::kOwn;
    return role;
}

FrameFilter::Call FrameFilter::innermost(StackId stack) const {
    return stack == StackId::kEmpty ? Call{} : Call{stack, static_cast<uint32_t>(chain(stack).size() - 1)};
}

FrameFilter::Call FrameFilter::caller_of(Call call) const {
    return call.inlined > 0 ? Call{call.stack, call.inlined - 1} : innermost(catalog_[call.stack].caller);
}

FrameFilter::Call FrameFilter::own_caller_of(Call call) {
    const Call caller = skip_wrappers(caller_of(call));
    return caller.stack != StackId::kEmpty && role_of(caller) == Role::kOwn ? caller : Call{};
}

// Recursion inside a library, such as the copy of a std::map, makes many stacks that share a long run of
// wrappers. Where a run ends is therefore remembered, so that no stack walks far along it again.
FrameFilter::Call FrameFilter::skip_wrappers(Call call) {
    constexpr size_t kLongRun = 32;
    Call found;
    std::vector<StackId> passed;
    for (size_t walked = 0; call.stack != StackId::kEmpty; call = caller_of(call), ++walked) {
        if (walked >= kLongRun && call == innermost(call.stack)) {
            if (const auto known = beyond_long_runs_.find(call.stack); known != beyond_long_runs_.end()) {
                if (known->second.stack != StackId::kEmpty) found = known->second;
                break;
            }
            passed.push_back(call.stack);
        }
        const Role role = role_of(call);
        if (role != Role::kHidden) found = call;
        if (role == Role::kOwn) break;
    }
    // Callers have lower ids. A stack that lies further out than `found` has only hidden calls.
    for (const StackId stack : passed) beyond_long_runs_[stack] = found.stack <= stack ? found : Call{};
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
