#pragma once

#include <array>
#include <span>
#include <utility>

#include "recorder/session/ring_writer.hpp"
#include "recorder/unwind/rule_cache.hpp"
#include "recorder/unwind/stack_memory.hpp"

namespace memreel::recorder {

// The registers of a function that is waiting for a call to return.
struct Caller {
    uint64_t pc;
    uint64_t sp;
    uint64_t bp;

    // Of the function that this is inlined into, which it gives a frame pointer.
    static MEMREEL_INLINE Caller here() {
        const auto* frame = static_cast<const uint64_t*>(__builtin_frame_address(0));
        return {frame[1], reinterpret_cast<uint64_t>(frame + 2), frame[0]};
    }
};

// One thread's unwinder. It keeps the previous stack, and with it every stack slot that was read to
// find that stack. When a walk arrives at one of those frames, it compares the slots further out
// with what they held. These loads do not depend on each other, and if all agree the rest of the walk
// would find the same frames again. They go outward and stop at the first difference, so they touch
// only what the walk itself would: a fiber's stack that is now unmapped is never read.
//
// Lives in zeroed memory, of which it touches as much as the stacks are deep.
class Unwinder {
public:
    struct Frame {
        Caller at;
        uint64_t hash;    // of the frames from the outermost to this one
        uint32_t checks;  // how many of checks_ prove the frames outside this one
        bool needs_bp;    // those frames also depend on at.bp
    };
    struct Check {
        const uint64_t* slot;
        uint64_t value;

        // Goes from the last of them to the first, and returns how many are left when one fails.
        static MEMREEL_INLINE size_t unproven(const Check* checks, size_t count) {
            const Check* end = checks + count;
            const auto holds = [&](ptrdiff_t back) { return *end[-back].slot == end[-back].value; };
            for (; end - checks >= 4; end -= 4) {
                if (!holds(1) || !holds(2) || !holds(3) || !holds(4)) break;
            }
            while (end != checks && holds(1)) --end;
            return end - checks;
        }
    };

    // Returns a hash of the stack. New modules are announced on the ring.
    uint64_t walk(const Caller& caller, RingWriter& ring);

    // Outermost first.
    std::span<const Frame> frames() const { return {frames_.data() + 1, depth_}; }
    // Whether checks() prove the whole stack. They are outermost first.
    bool is_provable() const { return reusable_ != 0; }
    const Check* checks() const { return checks_.data(); }
    ring::StackEnd end() const { return end_; }
    // How many outer frames have stayed the same since the last call.
    size_t take_unchanged() { return std::exchange(unchanged_, depth_); }

    // After code has been unloaded.
    void forget() {
        reusable_ = unchanged_ = 0;
        memory_.forget();
    }

private:
    struct Step {
        Caller at;
        UnwindRule rule;
    };

    UnwindRule learn_rule(uint64_t pc, RingWriter& ring);
    bool leave(Caller& at, UnwindRule rule);
    uint64_t adopt(size_t kept, size_t steps);
    uint64_t adopt_fresh(size_t steps, ring::StackEnd end, bool reusable);
    uint64_t walk_slowly(const Caller& caller, RingWriter& ring);

    size_t depth_;
    size_t reusable_;  // depth_, or 0 if the stack has no checks
    size_t unchanged_;
    ring::StackEnd end_;
    StackMemory memory_;
    CallFrameTable table_;
    std::array<Step, ring::kMaxFrames + 1> steps_;    // the new frames, innermost first
    std::array<Frame, ring::kMaxFrames + 1> frames_;  // a sentinel, then outermost first
    std::array<Check, 3 * ring::kMaxFrames + 1> checks_;
};

}  // namespace memreel::recorder
