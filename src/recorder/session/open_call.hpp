#pragma once

// The call of a patched function that a thread is in the middle of. One allocator may call another, and then
// only the outer call is an event.

#include <cstdint>

#include "recorder/attributes.hpp"

namespace memreel::recorder {

struct OpenCall {
    // The kernel puts more than this on the stack for a signal handler.
    static constexpr uint64_t kNearBytes = 1024;

    // Whether code with this stack pointer is certain to have been called by the function.
    MEMREEL_INLINE bool has_called(uint64_t sp) const { return frame - sp < kNearBytes; }

    uint64_t frame = 0;          // the hook's stack pointer, or 0 if there is no such call
    uint64_t throwing_size = 0;  // what it is to allocate, if it may throw
    bool may_wrap_malloc = false;
};

inline MEMREEL_HIDDEN constinit thread_local OpenCall open_call;

}  // namespace memreel::recorder
