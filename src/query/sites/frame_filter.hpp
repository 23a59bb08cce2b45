#pragma once

#include <string>
#include <vector>

#include "query/sites/stacks.hpp"

namespace memreel::query {

// A pattern (see matches_pattern) is looked for in a frame's function, or after `file:` or `module:`
// in its source file or module.
struct FrameRules {
    std::vector<std::string> hide;      // frames to leave out of stacks
    std::vector<std::string> focus;     // if any, only stacks with such a frame count
    std::vector<std::string> wrappers;  // the program's own allocator wrappers
    bool hide_wrappers = false;         // those between the allocator and the function that asked
    bool hide_memtrace_frames = true;
};

// Applies FrameRules, and judges each frame at most once.
class FrameFilter {
public:
    // One function of a stack: a frame stands for several if some were inlined.
    struct Call {
        StackId stack{};
        uint32_t inlined = 0;  // the position in the frame's locations

        bool operator==(const Call&) const = default;
    };

    FrameFilter(const store::Trace& trace, const FrameRules& rules);

    bool in_focus(StackId stack);
    bool is_hidden(Call call);

    const store::Location& location(Call call) const { return chain(call.stack)[call.inlined]; }
    std::span<const store::Location> chain(StackId stack) const {
        return frames_.locations(catalog_[stack].frame);
    }
    // These return a Call with an empty stack if there is none.
    Call innermost(StackId stack) const;
    Call caller_of(Call call) const;
    // The first call from the inside that is neither hidden nor a wrapper, or else the outermost wrapper.
    Call allocation_site(StackId stack);

private:
    enum class Verdict : uint8_t { kUnknown, kNo, kYes };

    bool matches(const std::vector<std::string>& patterns, FrameId frame,
                 const store::Location& location) const;

    const Catalog& catalog_;
    const store::FrameConverter& frames_;
    const FrameRules& rules_;
    SiteNames names_;
    std::vector<bool> focused_stacks_;
    std::vector<uint32_t> first_verdicts_;  // by frame: where its locations start in `hidden_`
    std::vector<Verdict> hidden_;
};

}  // namespace memreel::query
