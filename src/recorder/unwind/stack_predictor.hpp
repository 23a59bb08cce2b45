#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "recorder/unwind/unwinder.hpp"

namespace memreel::recorder {

// Programs allocate in loops, so the last stack and the caller's registers usually tell the next stack.
// A guess is proved as the Unwinder proves a reused part, by the slots that the walk once read, and
// then costs no walk and no lookup. Zeroed is valid.
class StackPredictor {
public:
    static constexpr size_t kGuesses = 512;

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
        return ((caller.pc ^ caller.sp << 12) + last_id_) * 0x9e3779b97f4a7c15 >> 55;
    }

    // The stack's id, or 0 if the guess is wrong. `unwinder` is the one that learn() was given.
    MEMREEL_INLINE uint32_t prove(size_t index, const Caller& caller, Unwinder& unwinder) {
        const Guess& guess = guesses_[index];
        const uint64_t other_bp = guess.needs_bp ? guess.at.bp ^ caller.bp : 0;
        if (((guess.at.pc ^ caller.pc) | (guess.at.sp ^ caller.sp) | other_bp |
             (guess.generation ^ (generation_ + unwinder.generation_for(caller)))) != 0)
            return 0;
        if (Unwinder::Check::unproven(checks_[index].data(), guess.checks) != 0) return 0;
        return last_id_ = guess.id;
    }

    // To be called after a walk. A stack replaces the guess only when it has come twice running, so that
    // erratic stacks cost no copying. Returns whether it has.
    MEMREEL_INLINE bool learn(size_t index, uint32_t id, const Unwinder& unwinder) {
        if (resting_) return false;
        ++walks_;
        last_id_ = id;
        Guess& guess = guesses_[index];
        if (std::exchange(guess.runner_up, id) != id || !unwinder.is_provable()) return false;
        const Unwinder::Frame& innermost = unwinder.frames().back();
        if (innermost.checks > kMaxChecks) return false;
        guess = {.at = innermost.at,
                 .generation = generation_ + unwinder.generation(),
                 .id = id,
                 .checks = static_cast<uint8_t>(innermost.checks),
                 .needs_bp = innermost.needs_bp};
        std::copy_n(unwinder.checks(), innermost.checks, checks_[index].data());
        return true;
    }

    // Voids all guesses, for when the ids have changed their meaning.
    void forget() { ++generation_; }

private:
    static constexpr size_t kMaxChecks = 63;
    static constexpr int kTrialTurns = 1024;

    struct Guess {
        Caller at;
        uint32_t generation;
        uint32_t id;
        uint32_t runner_up;  // the stack that came instead, last time
        uint8_t checks;
        bool needs_bp;
    };

    int turns_left_;
    int walks_;
    bool resting_;
    uint32_t last_id_;
    uint32_t generation_;
    std::array<Guess, kGuesses> guesses_;
    std::array<std::array<Unwinder::Check, kMaxChecks + 1>, kGuesses> checks_;
};

}  // namespace memreel::recorder
