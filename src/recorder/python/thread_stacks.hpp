#pragma once

#include "recorder/python/mixed_stack.hpp"
#include "recorder/unwind/stack_predictor.hpp"

namespace memreel::recorder::python {

// What a Thread needs for its stacks in a process that has Python. Only as much is touched as the stacks are
// deep. Lives in zeroed memory.
struct ThreadStacks {
    // The predictor has room only for an id, so the hash of each guess is kept here.
    std::array<uint64_t, StackPredictor::kGuesses> guessed_hashes;
    FrameChain chain;
    MixedStack mixed;
};

// Waits, for a second at most, until no thread is reading its frames without the GIL. A finalizing
// interpreter frees the frames of daemon threads, which may be allocating in native code just then.
void wait_for_readers();

}  // namespace memreel::recorder::python
