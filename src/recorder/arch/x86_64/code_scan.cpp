// A compiler keeps the depth of the stack the same on every path to an instruction. So any one path tells the
// frame's layout, whether or not the program would ever take it:
//
// - Forward, from the frame's instruction to a return. That shows how much is popped, and from where rbp is.
// - A function that never returns has no such path. Then each earlier address that might begin a prologue is
//   tried as the start of a path to the frame's instruction.
//
// Nothing marks where a function ends, and a path runs on into the next one after a call that does not
// return. Such a path is known by its return, which pops too little for a function that makes calls.

#include "recorder/unwind/fallbacks/code_scan.hpp"

#include <algorithm>
#include <array>

#include "recorder/arch/x86_64/stack_effects.hpp"

namespace memreel::recorder {
namespace {

using Effect = StackEffect::Kind;

constexpr size_t kMaxInstructions = 8192;
constexpr uint32_t kMaxDistanceToStart = 2048;
constexpr uint32_t kMaxPrologueBytes = 64;
constexpr uint32_t kBytesToFallIntoStep = 96;
constexpr int32_t kCallAlignment = 16;

// An address on the stack, relative to a register as it was at the start of the path.
struct Place {
    enum Base : uint32_t { kUnknown, kSp, kBp };

    // One word, since the scan keeps many on the program's stack, which may be small.
    Base base : 2;
    int32_t offset : 30;

    // The remainder keeps nonsense from overflowing.
    Place operator+(int32_t bytes) const {
        return {base, static_cast<int32_t>((int64_t{offset} + bytes) % (1 << 29))};
    }
    bool is(const Place& other) const {
        return base != Base::kUnknown && base == other.base && offset == other.offset;
    }
};

struct Path {
    uint32_t position = 0;  // of the next instruction, in the segment
    Place sp{Place::Base::kSp, 0};
    Place bp{Place::Base::kBp, 0};  // only as a frame pointer: its other uses are not followed
    Place pushed_bp{};              // where the path has first pushed rbp
    Place popped_bp{};              // from where it has last popped one that it did not push
    Place sp_at_call{};             // the highest, of all its calls

    void apply(const StackEffect& effect) {
        position += effect.length;
        switch (effect.kind) {
            case Effect::kAddToSp: sp = sp + effect.amount; break;
            case Effect::kLoseSp: sp = {}; break;
            case Effect::kSpFromBp: sp = bp + effect.amount; break;
            case Effect::kBpFromSp: bp = sp; break;
            case Effect::kPushBp:
                sp = sp + -8;
                if (pushed_bp.base == Place::Base::kUnknown) pushed_bp = sp;
                break;
            case Effect::kLeave: sp = bp; [[fallthrough]];
            case Effect::kPopBp:
                if (sp.is(pushed_bp)) {
                    pushed_bp = {};
                } else {
                    popped_bp = sp;
                }
                sp = sp + 8;
                break;
            case Effect::kCall:
                if (sp.base != sp_at_call.base || sp.offset > sp_at_call.offset) sp_at_call = sp;
                break;
            case Effect::kJump: position += effect.amount; break;
            default: break;
        }
    }
};

StackEffect effect_at(std::span<const uint8_t> code, uint32_t position) {
    return position < code.size() ? decode_stack_effect(code.subspan(position)) : StackEffect{};
}

// Follows the paths from `path`, and gives `look` each with its next instruction, until that returns a rule.
template <class Look>
std::optional<UnwindRule> explore(std::span<const uint8_t> code, Path path, Look look) {
    std::array<Path, 16> untried;
    size_t untried_count = 0;
    // The jumps and branches that have been passed. A path that comes to one again would find nothing new.
    std::array<uint32_t, 192> passed;
    auto* passed_end = passed.begin();
    for (size_t count = 0; count < kMaxInstructions && passed_end != passed.end(); ++count) {
        const StackEffect effect = effect_at(code, path.position);
        if (const std::optional<UnwindRule> rule = look(path, effect)) return rule;
        bool goes_on = effect.kind < Effect::kIndirectJump;
        if (effect.kind == Effect::kBranch || effect.kind == Effect::kJump) {
            goes_on = std::find(passed.begin(), passed_end, path.position) == passed_end;
            if (goes_on) *passed_end++ = path.position;
        }
        if (goes_on) {
            path.apply(effect);
            if (effect.kind != Effect::kBranch || untried_count == untried.size()) continue;
            untried[untried_count] = path;
            untried[untried_count++].position += effect.amount;
        } else if (untried_count != 0) {
            path = untried[--untried_count];
        } else {
            break;
        }
    }
    return std::nullopt;
}

// `saved_bp` counts down from the CFA, and is 0 if the frame leaves rbp alone.
std::optional<UnwindRule> rule_of(Place cfa, int32_t saved_bp) {
    const bool fits = cfa.offset > 0 && cfa.offset < 8 << 20 && saved_bp >= 0 && saved_bp < 8 << 8;
    if (cfa.base == Place::Base::kUnknown || !fits || (cfa.offset | saved_bp) % 8 != 0) return std::nullopt;
    return UnwindRule(cfa.base == Place::Base::kSp ? UnwindRule::Kind::kFromSp : UnwindRule::Kind::kFromBp,
                      cfa.offset / 8, saved_bp / 8);
}

// For a path from the frame's instruction that has come to a return, or to what may be a tail call.
std::optional<UnwindRule> rule_at_return(const Path& path) {
    const Place cfa = path.sp + 8;
    if (const int32_t depth = cfa.offset - path.sp_at_call.offset;
        path.sp_at_call.base == cfa.base && (depth <= 0 || depth % kCallAlignment != 0))
        return std::nullopt;
    return rule_of(cfa, path.popped_bp.base == cfa.base ? cfa.offset - path.popped_bp.offset : 0);
}

// For a path from the start of a function that has come to the frame's instruction. Its CFA is 8 above that
// start's stack pointer.
std::optional<UnwindRule> rule_since_start(const Path& path, bool is_interrupted) {
    const int32_t saved_bp = path.pushed_bp.base == Place::Base::kSp ? 8 - path.pushed_bp.offset : 0;
    if (path.sp.base == Place::Base::kSp) {
        const Place cfa{Place::Base::kSp, 8 - path.sp.offset};
        return is_interrupted || cfa.offset % kCallAlignment == 0 ? rule_of(cfa, saved_bp) : std::nullopt;
    }
    if (!path.bp.is(path.pushed_bp)) return std::nullopt;
    return rule_of({Place::Base::kBp, saved_bp}, saved_bp);
}

// A thread's first function, in `clone`, passes the result of its one call to the system call that ends it.
bool ends_thread(std::span<const uint8_t> code, uint32_t position) {
    constexpr int kMaxMoves = 4;
    StackEffect effect = effect_at(code, position);
    for (int moves = 0; moves < kMaxMoves && effect.kind == Effect::kNone; ++moves)
        effect = effect_at(code, position += effect.length);
    return effect.kind == Effect::kSystemCall &&
           effect_at(code, position + effect.length).kind == Effect::kTrap;
}

bool grows_stack(const StackEffect& effect) {
    return effect.kind == Effect::kPushBp || (effect.kind == Effect::kAddToSp && effect.amount < 0);
}

bool runs_straight(std::span<const uint8_t> code, uint32_t from, uint32_t to) {
    for (StackEffect effect; from < to && (effect = effect_at(code, from)).kind < Effect::kCall;)
        from += effect.length;
    return from == to;
}

// A byte within an instruction, as of a call's displacement, may read as a push. Decoding that starts
// anywhere falls into step after a few instructions, and then passes over such a byte.
bool begins_instruction(std::span<const uint8_t> code, uint32_t position) {
    uint32_t at = position - std::min(position, kBytesToFallIntoStep);
    // Zeros pad sections, and an odd one would swallow the next instruction.
    while (at < position) at += code[at] == 0 ? 1 : std::max<uint32_t>(effect_at(code, at).length, 1);
    return at == position;
}

}  // namespace

std::optional<UnwindRule> scan_for_rule(const Caller& at, bool is_interrupted, std::span<const uint8_t> code,
                                        RuleTest leads_to_caller) {
    const auto position =
        static_cast<uint32_t>(at.pc - (is_interrupted ? 1 : 0) - reinterpret_cast<uint64_t>(code.data()));
    if (!is_interrupted && ends_thread(code, position)) return UnwindRule(UnwindRule::Kind::kOutermost);
    const auto tested = [&](std::optional<UnwindRule> rule) {
        return rule && leads_to_caller(at, *rule) ? rule : std::nullopt;
    };

    const Path from_frame{.position = position,
                          .sp_at_call = is_interrupted ? Place{} : Place{Place::Base::kSp, 0}};
    std::optional<UnwindRule> found = explore(code, from_frame, [&](const Path& path, StackEffect next) {
        const bool leaves = next.kind == Effect::kReturn || next.kind == Effect::kIndirectJump;
        return leaves ? tested(rule_at_return(path)) : std::nullopt;
    });
    if (found) return found;

    // A start in the middle of a prologue passes the test if a saved register looks like a return address.
    // So an earlier start of the same prologue is preferred.
    uint32_t after_best = 0;
    for (uint32_t start = position; start-- != 0 && position - start <= kMaxDistanceToStart;) {
        if (found && after_best - start > kMaxPrologueBytes) break;
        const StackEffect first = effect_at(code, start);
        if (!grows_stack(first) || !begins_instruction(code, start)) continue;
        if (found && !runs_straight(code, start, after_best)) continue;
        const auto rule = explore(code, {.position = start}, [&](const Path& path, StackEffect) {
            return path.position == position ? tested(rule_since_start(path, is_interrupted)) : std::nullopt;
        });
        if (!rule) continue;
        found = rule;
        after_best = start + first.length;
    }
    return found;
}

}  // namespace memreel::recorder
