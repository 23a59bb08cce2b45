#include "recorder/unwind/unwinder.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>

#include "recorder/session/session.hpp"

namespace memreel::recorder {
namespace {

using ring::StackEnd;

uint64_t mix(uint64_t hash, uint64_t pc) {
    const auto product = static_cast<__uint128_t>(hash ^ pc) * 0x9e3779b97f4a7c15;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

bool is_in_loader(uint64_t pc) {
    dl_find_object object;
    return _dl_find_object(reinterpret_cast<void*>(pc), &object) == 0 &&
           reinterpret_cast<uint64_t>(object.dlfo_map_start) == getauxval(AT_BASE);
}

const uint64_t* slot_at(uint64_t address) { return reinterpret_cast<const uint64_t*>(address); }

}  // namespace

[[gnu::noinline]] UnwindRule Unwinder::learn_rule(uint64_t pc, RingWriter& ring) {
    UnwindRule rule(UnwindRule::Kind::kNoInfo);
    if (session.modules.find_rules(pc, table_, ring)) {
        rule = UnwindRule::simplify(table_);
    } else if (session.modules.find_rules(pc + 1, table_, ring)) {
        // No call returns to the start of a function: makecontext put it there to end a fiber.
        rule = UnwindRule(UnwindRule::Kind::kOutermost);
    } else if (is_in_loader(pc)) {
        // Its entry point, which runs the constructors of libraries, is its one function without a table.
        rule = UnwindRule(UnwindRule::Kind::kOutermost);
    } else if (session.trusts_frame_pointers()) {
        rule = UnwindRule(UnwindRule::Kind::kGuessed, 2, 2);
    }
    session.rules.add(pc, rule);
    return rule;
}

// Moves `at` to its caller.
MEMREEL_INLINE bool Unwinder::leave(Caller& at, UnwindRule rule) {
    // Which register a frame rests on, and whether it saves rbp, are hard to predict: hence the masks.
    const uint64_t from_sp = -static_cast<uint64_t>(rule.kind() == UnwindRule::Kind::kFromSp);
    uint64_t cfa = (at.bp ^ ((at.bp ^ at.sp) & from_sp)) + rule.offset();
    uint64_t saves_bp = -static_cast<uint64_t>(rule.bp_offset() != 0);
    uint64_t bp_slot = cfa - (rule.bp_offset() | (8 & ~saves_bp));
    if (rule.kind() >= UnwindRule::Kind::kRealigned) [[unlikely]] {
        if (rule.kind() == UnwindRule::Kind::kGuessed ? at.bp < at.sp : !memory_.read(at.bp - rule.offset(), cfa))
            return false;
        bp_slot = at.bp;
        saves_bp = UINT64_MAX;
    }
    uint64_t saved_bp = 0;
    if (!memory_.read(bp_slot, saved_bp) || !memory_.read(cfa - 8, at.pc)) return false;
    at.bp ^= (at.bp ^ saved_bp) & saves_bp;
    at.sp = cfa;
    return true;
}

// Puts the new steps on top of the `kept` outer frames. steps_[steps] is the caller of the last.
MEMREEL_INLINE uint64_t Unwinder::adopt(size_t kept, size_t steps) {
    Frame* frame = &frames_[kept];
    uint64_t hash = frame->hash;
    uint32_t checks = frame->checks;
    bool needs_bp = frame->needs_bp;
    for (const Step* step = &steps_[steps]; step != steps_.data();) {
        const Caller& outer = step->at;
        const auto& [at, rule] = *--step;
        checks_[checks++] = {slot_at(outer.sp - 8), outer.pc};
        if (rule.kind() == UnwindRule::Kind::kRealigned) [[unlikely]] {
            checks_[checks++] = {slot_at(at.bp), outer.bp};
            checks_[checks++] = {slot_at(at.bp - rule.offset()), outer.sp};
        }
        const bool saves_bp = rule.bp_offset() != 0;
        checks_[checks] = {slot_at(outer.sp - rule.bp_offset()), outer.bp};
        checks += static_cast<uint32_t>(saves_bp & needs_bp);
        needs_bp = (rule.kind() != UnwindRule::Kind::kFromSp) | (needs_bp & !saves_bp);
        hash = mix(hash, at.pc);
        *++frame = {at, hash, checks, needs_bp};
    }
    reusable_ = depth_ = kept + steps;
    unchanged_ = std::min(unchanged_, kept);
    return hash;
}

// Makes a stack of the steps alone. The last is the outermost frame, and needs no check.
uint64_t Unwinder::adopt_fresh(size_t steps, StackEnd end, bool reusable) {
    end_ = end;
    unchanged_ = 0;
    frames_[0] = {.at = {.sp = UINT64_MAX}};
    const Caller& outermost = steps_[steps - 1].at;
    frames_[1] = {outermost, mix(mix(1, static_cast<uint64_t>(end) << 8), outermost.pc), 0, false};
    const uint64_t hash = adopt(1, steps - 1);
    if (!reusable) reusable_ = 0;
    return hash;
}

uint64_t Unwinder::walk(const Caller& caller, RingWriter& ring) {
    if (depth_ == 0) [[unlikely]] {
        frames_[0].at.sp = UINT64_MAX;
    }
    const Frame* candidate = &frames_[reusable_];
    Caller at = caller;
    for (size_t steps = 0;; ++steps) {
        steps_[steps].at = at;
        while (candidate->at.sp < at.sp) --candidate;
        if (((candidate->at.sp ^ at.sp) | (candidate->at.pc ^ at.pc)) == 0 &&
            (!candidate->needs_bp | (candidate->at.bp == at.bp))) {
            const size_t unproven = Check::unproven(checks_.data(), candidate->checks);
            const auto kept = static_cast<size_t>(candidate - frames_.data());
            if (unproven == 0 && kept + steps <= ring::kMaxFrames) [[likely]] {
                return adopt(kept, steps);
            }
            // Every frame that rests on the failed check would fail too.
            while (candidate != frames_.data() && candidate->checks >= unproven) --candidate;
        }
        if (steps == ring::kMaxFrames) [[unlikely]] {
            return adopt_fresh(steps, StackEnd::kTruncated, false);
        }

        UnwindRule rule = session.rules.find(at.pc);
        if (rule.kind() == UnwindRule::Kind::kUnknown) [[unlikely]] {
            rule = learn_rule(at.pc, ring);
        }
        steps_[steps].rule = rule;
        if (rule.kind() > UnwindRule::Kind::kGuessed) [[unlikely]] {
            if (rule.kind() == UnwindRule::Kind::kComplex) return walk_slowly(caller, ring);
            const bool whole = rule.kind() == UnwindRule::Kind::kOutermost;
            return adopt_fresh(steps + 1, whole ? StackEnd::kWhole : StackEnd::kNoUnwindInfo, true);
        }
        if (!leave(at, rule)) [[unlikely]] {
            return adopt_fresh(steps + 1, StackEnd::kNoUnwindInfo, false);
        }
        if (at.pc == 0) [[unlikely]] {
            // Some fiber libraries end a stack so. The slot is no check of any frame, so no reuse.
            return adopt_fresh(steps + 1, StackEnd::kWhole, false);
        }
    }
}

}  // namespace memreel::recorder
