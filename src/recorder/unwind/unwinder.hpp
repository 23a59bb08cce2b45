#pragma once

#include <array>
#include <atomic>
#include <span>
#include <utility>

#include "recorder/unwind/eh_frame.hpp"
#include "recorder/unwind/fiber_pages.hpp"
#include "recorder/unwind/rule_cache.hpp"
#include "recorder/unwind/stack_memory.hpp"
#include "ring/record.hpp"

namespace memreel::recorder {

// All that an Unwinder uses of the process. process_sources.hpp has the real ones; tests bring their own.
struct UnwindSources {
    RuleCache* rules;
    FiberPages* fibers;
    // Loads the row for a return address into the table. False if there is none.
    bool (*find_row)(void* context, uint64_t return_address, CallFrameTable& table);
    // What to do where there is none. The rule is cached for the frame's return address, and is not kComplex.
    UnwindRule (*rule_without_row)(void* context, const Caller& at);
    void* context;
    MemoryAccess memory;
};

// One thread's unwinder. Most of a stack is the same as at the last allocation, so it keeps the last stack,
// and with it a *check* for every slot that was read to find it: the slot's address and value.
//
//                 last stack                    this walk
//   outermost     frames_[1]  main
//                 frames_[2]  run     <-------  steps_[2]  run       same pc and sp: try the checks
//                 frames_[3]  load              steps_[1]  draw
//   innermost     frames_[4]  parse             steps_[0]  make_mesh
//
// When a walk arrives at a frame of the last stack, it tries the checks of the frames further out. If all
// hold, the rest of the walk would find those frames again, so it stops. Checks are much faster than steps,
// as they need no rules and their loads do not wait for each other.
//
// Checks are plain loads, so two things keep them from faulting. They go outward and stop at the first
// difference, and so touch only what a walk would. And a walk that has strayed from StackMemory's window
// neither leaves checks nor tries any.
//
// Zeroed is valid. open() and use() come before the first walk.
class Unwinder {
public:
    struct Frame {
        Caller at;
        uint64_t hash;    // of the frames from the outermost to this one
        uint32_t checks;  // how many of checks() prove the frames outside this one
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

    // A stack of more than ring::kMaxFrames is cut, and keeps at least this many of its innermost.
    static constexpr size_t kMinKeptFrames = ring::kMaxFrames / 2;
    // How far a cut stack can grow or shrink before it must be walked and cut again.
    static constexpr size_t kCutMargin = ring::kMaxFrames / 16;
    static constexpr size_t kMaxCapacity = ring::kMaxFrames + kCutMargin;

    void open(const UnwindSources& sources);

    // The memory for walks of so many frames. Only as much is touched as the stacks are deep.
    static constexpr size_t bytes_for(size_t frames) {
        return (frames + 1) * (sizeof(Step) + sizeof(Frame) + UnwindRule::kMaxSlots * sizeof(Check));
    }
    // Forgets the last stack.
    void use(void* memory, size_t frames);
    size_t capacity() const { return capacity_; }
    // Whether the last walk was truncated for want of a capacity up to kMaxCapacity.
    bool needs_room() const { return end_ == ring::StackEnd::kTruncated && capacity_ < kMaxCapacity; }

    // Finds the stack of a caller of the running code, and returns a hash of it.
    uint64_t walk(const Caller& caller);

    // Outermost first.
    std::span<const Frame> frames() const { return {frames_ + 1, depth_}; }
    ring::StackEnd end() const { return end_; }
    // How many outer frames have stayed the same since the last call.
    size_t take_unchanged() { return std::exchange(unchanged_, depth_); }

    // Whether checks() prove the whole stack. They are outermost first.
    bool is_provable() const { return reusable_ != 0; }
    const Check* checks() const { return checks_; }
    // Copies of checks may be tried only while this stays what it was when they were made.
    uint32_t generation() const { return generation_; }
    // The same, brought up to date for trying checks from `caller`.
    MEMREEL_INLINE uint32_t generation_for(const Caller& caller) {
        if (!memory_.is_in_own_stack(caller.sp)) [[unlikely]] {
            notice_unmappings();
        }
        return generation_;
    }

    // For another thread, or after code was unloaded or the thread's stack changed.
    void forget();

private:
    struct Step {
        Caller at;
        UnwindRule rule;  // that leaves it
    };

    MEMREEL_INLINE void notice_unmappings() {
        const uint64_t unmappings = sources_.fibers->unmappings.load(std::memory_order_relaxed);
        if (std::exchange(unmappings_, unmappings) == unmappings) return;
        reusable_ = 0;
        ++generation_;
    }

    bool load_row(uint64_t pc) {
        return complete_row(pc, sources_.find_row(sources_.context, pc, table_), table_);
    }
    UnwindRule learn_rule(const Caller& at);
    UnwindRule rule_for(const Caller& at);
    void follow_fiber(const Step& step);
    bool step_outside_window(Step* step);
    bool step_by_row(Step* step);
    uint64_t adopt(size_t kept, size_t steps);
    uint64_t adopt_fresh(size_t steps, ring::StackEnd end, bool reusable);
    size_t choose_cut() const;
    uint64_t walk_slowly(const Caller& caller);

    Step* steps_;    // the new frames, innermost first
    Frame* frames_;  // a sentinel, then outermost first
    Check* checks_;
    size_t capacity_;
    size_t depth_;
    size_t reusable_;  // depth_, or 0 if the stack has no checks
    size_t unchanged_;
    // A stack that is made by reuse must have from min_depth_ to max_depth_ frames.
    size_t min_depth_;
    size_t max_depth_;
    ring::StackEnd end_;
    uint32_t generation_;
    uint64_t unmappings_;  // as last seen from a fiber
    UnwindSources sources_;
    StackMemory memory_;
    CallFrameTable table_;
};

}  // namespace memreel::recorder
