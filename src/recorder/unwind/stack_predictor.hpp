#pragma once

#include <array>
#include <span>
#include <utility>

#include "recorder/unwind/unwinder.hpp"

namespace memreel::recorder {

// Programs allocate in loops, so the last stack and the caller's registers usually tell the next stack.
// A guess is proved as the Unwinder proves a reused part, by the slots that the walk once read, and
// then costs no walk and no lookup. Zeroed is valid.
class StackPredictor {
public:
    static constexpr int kGuessBits = 9;
    static constexpr size_t kGuesses = size_t{1} << kGuessBits;

    // Wrong guesses cost cache misses, so after a trial in which few were right it rests for a while.
    MEMREEL_INLINE bool is_worth_asking() {
        if (--turns_left_ < 0) [[unlikely]] {
            resting_ = !resting_ && std::exchange(walks_, 0) > kTrialTurns * 3 / 4;
            turns_left_ = resting_ ? 16 * kTrialTurns : kTrialTurns;
        }
        return !resting_;
    }

    // Where the guess for this caller, after the last stack, is kept.
    MEMREEL_INLINE size_t guess_for(const Caller& caller) const {
        return ((caller.pc ^ caller.sp << 12) + last_id_) * 0x9e3779b97f4a7c15 >> (64 - kGuessBits);
    }

    // A guess is seldom in the nearest cache, so other work should go between this and prove().
    MEMREEL_INLINE void prefetch(size_t index) const {
        const auto* guess = reinterpret_cast<const char*>(&guesses_[index]);
        __builtin_prefetch(guess);
        __builtin_prefetch(guess + kLineBytes);
        __builtin_prefetch(guess + 2 * kLineBytes);
    }

    // The stack's id, or 0 if the guess is wrong. `unwinder` is the one that learn() was given.
    MEMREEL_INLINE uint32_t prove(size_t index, const Caller& caller, Unwinder& unwinder) {
        const Guess& guess = guesses_[index];
        if (guess.pc != caller.pc || guess.sp != caller.sp || ((guess.bp ^ caller.bp) & guess.bp_mask) != 0 ||
            guess.generation != generation_ + unwinder.generation_for(caller)) [[unlikely]] {
            return 0;
        }
        const Checks* const end = guess.checks.data() + guess.used;
        for (const Checks* checks = guess.checks.data(); checks != end; ++checks) {
            if (!checks->hold(caller.sp)) [[unlikely]] {
                return 0;
            }
        }
        return last_id_ = guess.id;
    }

    // To be called after a walk. A stack replaces the guess only when it has come twice running, so that
    // erratic stacks cost no copying. Returns whether it has.
    MEMREEL_INLINE bool learn(size_t index, uint32_t id, const Unwinder& unwinder) {
        if (resting_) return false;
        ++walks_;
        last_id_ = id;
        Guess& guess = guesses_[index];
        return std::exchange(guess.runner_up, id) == id && unwinder.is_provable() &&
               replace(guess, id, unwinder);
    }

    // Voids all guesses, for when the ids have changed their meaning.
    void forget() { ++generation_; }

private:
    static constexpr size_t kLineBytes = 64;
    static constexpr int kTrialTurns = 1024;

    // Four of the Unwinder's checks, in less room. Their slots are in bytes from the caller's stack pointer.
    struct Checks {
        static constexpr size_t kCount = 4;

        // In order, and only up to the first difference, for the reason that Unwinder gives.
        MEMREEL_INLINE bool hold(uint64_t sp) const {
            const auto holds = [&](size_t i) {
                return __builtin_expect(*reinterpret_cast<const uint64_t*>(sp + slots[i]) == values[i], true);
            };
            return holds(0) && holds(1) && holds(2) && holds(3);
        }

        std::array<uint32_t, kCount> slots;
        std::array<uint64_t, kCount> values;
    };

    // What prove() reads lies in one piece, in the order in which it is read.
    struct alignas(kLineBytes) Guess {
        uint64_t pc;
        uint64_t sp;
        uint64_t bp;
        uint64_t bp_mask;  // 0 if the stack does not depend on bp
        uint32_t generation;
        uint32_t id;
        uint32_t runner_up;             // the stack that came instead, last time
        uint32_t used;                  // of `checks`
        std::array<Checks, 16> checks;  // innermost first; the outermost check is repeated to fill its group
    };
    // Otherwise the first lines of all guesses would compete for a few sets of the processor's cache.
    static_assert(sizeof(Guess) / kLineBytes % 2 == 1);

    bool replace(Guess& guess, uint32_t id, const Unwinder& unwinder) const {
        const Unwinder::Frame& innermost = unwinder.frames().back();
        const size_t used = (innermost.checks + Checks::kCount - 1) / Checks::kCount;
        if (used > guess.checks.size()) return false;
        const Unwinder::Check* check = unwinder.checks() + innermost.checks;
        uint64_t all_slots = 0;
        for (Checks& checks : std::span(guess.checks).first(used)) {
            for (size_t i = 0; i < Checks::kCount; ++i) {
                if (check != unwinder.checks()) --check;
                const uint64_t slot = reinterpret_cast<uint64_t>(check->slot) - innermost.at.sp;
                all_slots |= slot;
                checks.slots[i] = static_cast<uint32_t>(slot);
                checks.values[i] = check->value;
            }
        }
        const bool fits = all_slots <= UINT32_MAX;
        guess.pc = innermost.at.pc;
        guess.sp = fits ? innermost.at.sp : 0;
        guess.bp = innermost.at.bp;
        guess.bp_mask = innermost.needs_bp ? UINT64_MAX : 0;
        guess.generation = generation_ + unwinder.generation();
        guess.id = id;
        guess.runner_up = 0;
        guess.used = static_cast<uint32_t>(used);
        return fits;
    }

    int turns_left_;
    int walks_;
    bool resting_;
    uint32_t last_id_;
    uint32_t generation_;
    std::array<Guess, kGuesses> guesses_;
};

}  // namespace memreel::recorder
