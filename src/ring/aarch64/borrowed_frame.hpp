#pragma once

#include "ring/errand.hpp"

namespace memreel::ring {

// What the collector puts on a borrowed thread's stack:
//
//   | vector registers | BorrowedFrame | red zone | the program's frames
//   ^ sp               ^ x19           .          ^ kDistance above x19
//
// The vector registers are v0 to v31. With `has_sve` they are z0 to z31, p0 to p15 and FFR.
struct BorrowedFrame {
    static constexpr uint64_t kDistance = 512;
    // The last jump needs a register, so a thread is borrowed only where x17 is free.
    static constexpr size_t kResumeRegister = 17;

    // x0 to x30. A system call stop hides x7 from the tracer, so the errand stores that itself.
    std::array<uint64_t, 31> registers{};
    uint64_t flags = 0;
    uint64_t float_status = 0;
    uint64_t float_control = 0;
    uint32_t restart_call = 0;
    uint32_t has_sve = 0;
    Errand errand;
};

// The same for a thread that is sent to the transfer finisher: sp is lowered by this much, and points to the
// first argument of the call.
inline constexpr uint64_t kFinisherFrameDistance = 304;

}  // namespace memreel::ring
