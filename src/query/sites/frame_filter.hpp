#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "names/wrappers.hpp"
#include "store/trace.hpp"

namespace memreel::query {

// A pattern (see names::matches_pattern) is looked for in a frame's function. After `file:` it is looked for
// in the source file, and after `module:` in the module's name.
struct FrameRules {
    std::vector<std::string> hide;      // frames to leave out of stacks
    std::vector<std::string> focus;     // if any, only stacks with such a frame count
    std::vector<std::string> wrappers;  // the program's own allocator wrappers
    bool hide_wrappers = false;         // a tree's stacks end at the allocation site
    bool hide_memtrace_frames = true;   // MemTrace's hooks and Windows' start-up code, as MemTrace does
};

// Applies FrameRules to the stacks of a trace, and holds the one rule by which every query names a site.
// Each frame is judged at most once, and only when a stack needs it.
class FrameFilter {
public:
    // One function of a stack. A frame stands for several functions if some were inlined.
    struct Call {
        StackId stack{};
        uint32_t inlined = 0;  // the position in the frame's locations

        bool operator==(const Call&) const = default;
    };

    FrameFilter(const store::Trace& trace, FrameRules rules);

    bool in_focus(StackId stack) const;
    bool is_hidden(Call call);
    // Whether the function only passes a request for memory on, as `operator new` and `xmalloc` do.
    bool is_wrapper(const store::Location& location);

    const store::Location& location(Call call) const { return chain(call.stack)[call.inlined]; }
    std::span<const store::Location> chain(StackId stack) const {
        return frames_.locations(catalog_[stack].frame);
    }

    // The remaining functions return a Call with an empty stack if there is none.
    Call innermost(StackId stack) const;
    Call caller_of(Call call) const;
    // The call that asked for the memory: the first from the inside that is neither hidden nor a wrapper.
    // If there is none, it is the outermost wrapper that is not hidden.
    Call allocation_site(StackId stack) { return skip_wrappers(innermost(stack)); }
    // The next call further out that is neither hidden nor a wrapper.
    Call own_caller_of(Call call);

private:
    // kShown is a call that is not hidden, of which nobody has yet asked whether it is a wrapper.
    enum class Role : uint8_t { kUnknown, kHidden, kShown, kWrapper, kOwn };

    Role& known_role(Call call) {
        return roles_[first_roles_[index_of(catalog_[call.stack].frame)] + call.inlined];
    }
    Role role_of(Call call);
    Call skip_wrappers(Call call);
    bool matches(const std::vector<std::string>& patterns, FrameId frame,
                 const store::Location& location) const;

    const Catalog& catalog_;
    const store::FrameConverter& frames_;
    FrameRules rules_;
    names::AllocatorWrappers wrappers_;
    std::vector<bool> focused_stacks_;
    std::vector<uint32_t> first_roles_;  // by frame: where its locations start in `roles_`
    std::vector<Role> roles_;
    absl::flat_hash_map<std::pair<store::NameId, store::NameId>, bool> is_wrapper_;  // by function and file
    absl::flat_hash_map<StackId, Call> beyond_long_runs_;                            // see skip_wrappers()
};

}  // namespace memreel::query
