#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "query/sites/site_ranks.hpp"
#include "store/trace.hpp"

namespace memreel::query {

// A pattern (see names::matches_pattern) is looked for in a frame's function. After `file:` it is looked for
// in the source file, and after `module:` in the module's name. After `exact:` it is a function's whole name,
// in which a `*` is only a star.
struct FrameRules {
    std::vector<std::string> hide;      // frames to leave out of stacks
    std::vector<std::string> focus;     // if any, only stacks with such a frame count
    std::vector<std::string> wrappers;  // the program's own allocator wrappers: see SiteRanks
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
    bool is_wrapper(const store::Location& location) { return ranks_.is_wrapper(location); }
    SiteRank rank_of(Call call);

    const store::Location& location(Call call) const { return chain(call.stack)[call.inlined]; }
    std::span<const store::Location> chain(StackId stack) const {
        return frames_.locations(catalog_[stack].frame);
    }

    // The remaining functions return a Call with an empty stack if there is none.
    Call innermost(StackId stack) const;
    Call caller_of(Call call) const;
    // The call that asked for the memory: of those that are not hidden, the innermost of the highest
    // SiteRank. If all are wrappers, it is the outermost.
    Call allocation_site(StackId stack) { return best_from(innermost(stack)); }
    // The call that would be the allocation site if the stack began further out than `call`, unless a
    // wrapper.
    Call own_caller_of(Call call);
    // The innermost call that is no wrapper: the allocation site, or one in a library that this has called.
    Call first_asker(StackId stack);
    // The function of a library that the allocation site called, and in which the block was allocated.
    Call library_call(StackId stack);
    // The allocation site if it has no symbol, or else the innermost call that is no wrapper, if that has
    // none.
    Call unnamed_site(StackId stack);

private:
    // Each is found out when it is first asked for.
    struct Role {
        std::optional<bool> is_hidden;
        std::optional<SiteRank> rank;
    };

    Role& known_role(Call call) {
        return roles_[first_roles_[index_of(catalog_[call.stack].frame)] + call.inlined];
    }
    bool has_symbol(Call call) const { return frames_.has_symbol(catalog_[call.stack].frame); }
    Call better_of(Call inner, Call outer);
    Call best_from(Call call);
    bool matches(const std::vector<std::string>& patterns, FrameId frame,
                 const store::Location& location) const;

    const Catalog& catalog_;
    const store::FrameConverter& frames_;
    FrameRules rules_;
    SiteRanks ranks_;
    std::vector<bool> focused_stacks_;
    std::vector<uint32_t> first_roles_;  // by frame: where its locations start in `roles_`
    std::vector<Role> roles_;
    std::vector<std::optional<Call>> best_calls_;  // by stack, or empty: see best_from()
    std::vector<Call> passed_;                     // best_from()'s, kept to spare it an allocation
};

}  // namespace memreel::query
