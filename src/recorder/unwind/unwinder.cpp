#include "recorder/unwind/unwinder.hpp"

#include <algorithm>

namespace memreel::recorder {
namespace {

using ring::StackEnd;

uint64_t mix(uint64_t hash, uint64_t word) {
    const auto product = static_cast<__uint128_t>(hash ^ word) * 0x9e3779b97f4a7c15;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

}  // namespace

void Unwinder::open(const UnwindSources& sources) {
    sources_ = sources;
    memory_.open(sources.memory);
}

void Unwinder::use(void* memory, size_t frames) {
    steps_ = static_cast<Step*>(memory);
    frames_ = reinterpret_cast<Frame*>(steps_ + frames + 1);
    checks_ = reinterpret_cast<Check*>(frames_ + frames + 1);
    capacity_ = frames;
    depth_ = reusable_ = unchanged_ = 0;
    // No frame is outside the sentinel, so searches outward end there.
    frames_[0] = {.at = {.sp = UINT64_MAX}};
}

void Unwinder::forget() {
    reusable_ = unchanged_ = 0;
    ++generation_;
    memory_.forget();
}

[[gnu::noinline]] UnwindRule Unwinder::learn_rule(const Caller& at) {
    const uint64_t pc = at.pc;
    UnwindRule rule;
    if (load_row(pc)) {
        rule = UnwindRule::simplify(table_);
    } else if (sources_.find_row(sources_.context, pc + 1, table_)) {
        // No call returns to the start of a function: makecontext put it there to end a fiber.
        rule = UnwindRule(UnwindRule::Kind::kOutermost);
    } else {
        rule = sources_.rule_without_row(sources_.context, at);
    }
    sources_.rules->add(pc, rule);
    return rule;
}

UnwindRule Unwinder::rule_for(const Caller& at) {
    const UnwindRule rule = sources_.rules->find(at.pc);
    return rule.kind() != UnwindRule::Kind::kUnknown ? rule : learn_rule(at);
}

// Grows a fiber's window over a frame that ends beyond it, if the frame is real. At the top of a fiber's
// stack, the tables describe a caller that is not there, in memory that belongs to something else. So the
// kernel fetches the return address first, and the frame counts as real only if that leads to code with a
// table. That establishes two facts: the table is right for this call site, and these pages are of one stack.
// Where both are known already, the kernel is not asked. Neither would do alone: a stray pointer to code can
// vouch for a wrong table, and the pages can have passed to other stacks by calls that no hook sees.
void Unwinder::follow_fiber(const Step& step) {
    constexpr uint64_t kPage = StackMemory::kPage;
    const uint64_t cfa = step.rule.plain_cfa(step.at);
    if (cfa == 0) return;
    const uint64_t seed = mix(1, unmappings_ << 1);
    const uint64_t site = mix(seed, step.at.pc);
    const uint64_t pages = mix(mix(seed, (step.at.sp - 8) / kPage), (cfa - 8) / kPage);
    FiberPages& known = *sources_.fibers;
    if (!known.has(site) || !known.has(pages)) {
        Caller caller = step.at;
        const auto peek = [&](uint64_t address, uint64_t& value) { return memory_.peek(address, value); };
        // The return address need not be the frame's highest word.
        if (uint64_t top = 0; !step.rule.apply(caller, peek) || caller.pc == 0 || !peek(cfa - 8, top)) return;
        const UnwindRule::Kind kind = rule_for(caller).kind();
        if (kind == UnwindRule::Kind::kGuessed || kind == UnwindRule::Kind::kNoInfo) return;
        known.add(site);
        known.add(pages);
    }
    memory_.extend_window(cfa);
}

// Finds step[1].at, the caller of a frame that has a slot outside the window.
[[gnu::noinline]] bool Unwinder::step_outside_window(Step* step) {
    if (memory_.is_on_fiber()) follow_fiber(*step);
    step[1].at = step->at;
    return step->rule.apply(step[1].at,
                            [&](uint64_t address, uint64_t& value) { return memory_.read(address, value); });
}

// Makes the stack from the `kept` outer frames of the last one and the `steps` new frames inside them, and
// returns its hash. steps_[steps] is the same frame as frames_[kept]: the place where the two join.
//
// The walk found the new frames from the inside out, but they are added from the outside in, because each
// Frame sums up what lies outside it: a hash, a count of checks, and whether those frames depend on its frame
// pointer. That lets a later walk join at any frame, and take over its sums without looking further.
//
// The last of the three saves most checks of saved frame pointers. In optimised code that register holds
// ordinary values, which differ from call to call, and a check of them would fail for no reason.
MEMREEL_INLINE uint64_t Unwinder::adopt(size_t kept, size_t steps) {
    Frame* frame = &frames_[kept];
    Check* const checks = checks_;
    const Step* const innermost = steps_;
    uint64_t hash = frame->hash;
    uint32_t count = frame->checks;
    bool needs_bp = frame->needs_bp;
    for (const Step* step = innermost + steps; step != innermost;) {
        const Caller& outer = step->at;
        const auto& [at, rule] = *--step;
        rule.list_slots(at, outer, checks, count, needs_bp);
        hash = mix(hash, at.pc);
        *++frame = {at, hash, count, needs_bp};
    }
    reusable_ = depth_ = kept + steps;
    unchanged_ = std::min(unchanged_, kept);
    return hash;
}

// How many of the innermost steps to keep of a stack that is too deep.
//
// The collector stores stacks as a tree, rooted at their outermost frames. If a recursion always kept the
// same number of frames, each level would have another root, and so cost a whole new path. So the cut is tied
// to a place on the stack instead: the frame that spans the roundest address, among those that may be chosen.
// It stays the same while the recursion goes on for thousands of levels.
size_t Unwinder::choose_cut() const {
    // Distances from the top are the same in each run, and so the cuts are too.
    const uint64_t top = sources_.memory.own_stack().top;
    const auto roundness = [&](size_t kept) {
        return (top - steps_[kept - 1].at.sp) ^ (top - steps_[kept].at.sp);
    };
    size_t best = ring::kMaxFrames - kCutMargin;
    for (size_t kept = best; kept >= kMinKeptFrames + kCutMargin; --kept) {
        if (roundness(kept) > roundness(best)) best = kept;
    }
    return best;
}

// Makes a stack of the steps alone. The last is the outermost frame, and needs no check.
uint64_t Unwinder::adopt_fresh(size_t steps, StackEnd end, bool reusable) {
    min_depth_ = 0;
    max_depth_ = std::min(capacity_, ring::kMaxFrames);
    if (steps > ring::kMaxFrames) {
        const size_t kept = choose_cut();
        // With fewer frames than this, the stack might be short enough to be had whole.
        min_depth_ = std::max(kMinKeptFrames, ring::kMaxFrames + 1 - (steps - kept));
        steps = kept;
        end = StackEnd::kTruncated;
    }
    const size_t comparable = std::exchange(end_, end) == end ? std::min(unchanged_, steps) : 0;
    size_t same = 0;
    while (same < comparable && frames_[1 + same].at.pc == steps_[steps - 1 - same].at.pc) ++same;

    const Caller& outermost = steps_[steps - 1].at;
    frames_[1] = {outermost, mix(mix(1, static_cast<uint64_t>(end) << 8), outermost.pc), 0, false};
    const uint64_t hash = adopt(1, steps - 1);
    unchanged_ = same;
    if (!reusable || memory_.has_strayed() || needs_room()) reusable_ = 0;
    return hash;
}

uint64_t Unwinder::walk(const Caller& caller) {
    generation_for(caller);
    memory_.begin_walk(caller.sp);
    const auto read = [&](uint64_t address, uint64_t& value) {
        return memory_.read_in_window(address, value);
    };
    const RuleCache& rules = *sources_.rules;
    const Frame* candidate = &frames_[reusable_];
    Step* const full = steps_ + capacity_;
    Caller at = caller;
    for (Step* step = steps_;; ++step) {
        const auto steps = [&] { return static_cast<size_t>(step - steps_); };
        step->at = at;
        while (candidate->at.sp < at.sp) --candidate;
        if (((candidate->at.sp ^ at.sp) | (candidate->at.pc ^ at.pc)) == 0 &&
            (!candidate->needs_bp | (candidate->at.bp == at.bp))) {
            const size_t unproven = Check::unproven(checks_, candidate->checks);
            const auto kept = static_cast<size_t>(candidate - frames_);
            if (unproven == 0 && kept + steps() - min_depth_ <= max_depth_ - min_depth_) [[likely]] {
                return adopt(kept, steps());
            }
            // Every frame that rests on the failed check would fail too.
            while (candidate != frames_ && candidate->checks >= unproven) --candidate;
        }
        if (step == full) [[unlikely]] {
            return adopt_fresh(steps(), StackEnd::kTruncated, true);
        }

        // The commonest kind of frame gets code of its own, with few tests.
        step->rule = rules.find(at.pc);
        if (const UnwindRule rule = step->rule; rule.kind() == UnwindRule::Kind::kFromSp) [[likely]] {
            if (Caller outer = at; rule.apply(outer, read) && outer.pc != 0) [[likely]] {
                at = outer;
                continue;
            }
        }

        if (step->rule.kind() == UnwindRule::Kind::kUnknown) [[unlikely]] {
            step->rule = learn_rule(step->at);
        }
        const UnwindRule rule = step->rule;
        if (rule.kind() > UnwindRule::Kind::kGuessed) [[unlikely]] {
            if (rule.kind() != UnwindRule::Kind::kComplex) {
                const bool whole = rule.kind() == UnwindRule::Kind::kOutermost;
                return adopt_fresh(steps() + 1, whole ? StackEnd::kWhole : StackEnd::kNoUnwindInfo, true);
            }
            if (!step_by_row(step)) return walk_slowly(caller);
            at = step[1].at;
            candidate = frames_;
        } else if (!rule.apply(at, read)) [[unlikely]] {
            if (!step_outside_window(step)) return adopt_fresh(steps() + 1, StackEnd::kNoUnwindInfo, false);
            at = step[1].at;
            if (memory_.has_strayed()) candidate = frames_;
        }
        if (at.pc == 0) [[unlikely]] {
            // Some fiber libraries end a stack so. No frame has a check for that slot, so none can be reused.
            return adopt_fresh(steps() + 1, StackEnd::kWhole, false);
        }
    }
}

}  // namespace memreel::recorder
