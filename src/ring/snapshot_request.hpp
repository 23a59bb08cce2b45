#pragma once

// How a thread asks for a snapshot of the heap, and waits while it is taken.
//
//   thread                                            collector
//   puts a SnapshotRequest on its own stack
//   `request`: 0 -> its address | the cause  ------>  `request`: adds kAccepted
//   sleeps on `answers`                               reads the SnapshotRequest and the heap
//   goes on once `request` is not its own    <------  `request` = 0, ++answers, wakes all
//
// It needs no ring, so it works in a signal handler that has interrupted the recorder. The collector frees
// the slot, not the thread, so a thread that is suspended while it waits keeps no other from asking. Until
// the collector accepts, the thread may take its request back. All accesses are sequentially consistent.

#include <atomic>
#include <cstdint>

namespace memreel::ring {

enum class SnapshotCause : uint8_t { kExit, kMark, kCrash, kHeader };

struct alignas(8) SnapshotRequest {
    // From here up the stack is the program's, and holds the registers that calls preserve.
    uint64_t stack_pointer = 0;
    uint64_t thread_pointer = 0;
    uint64_t name = 0;  // an address
    uint64_t name_size = 0;
};

struct SnapshotMailbox {
    static constexpr uint64_t kCauseMask = 3;
    static constexpr uint64_t kAccepted = 4;

    static constexpr uint32_t bit_of(SnapshotCause cause) { return 1U << static_cast<int>(cause); }
    bool wants(SnapshotCause cause) const { return (causes & bit_of(cause)) != 0; }

    std::atomic<uint32_t> causes{0};   // set by the collector before the recorder sees this memory
    std::atomic<uint32_t> answers{0};  // a futex
    std::atomic<uint64_t> request{0};

    // Set by the recorder, for a collector that stops its threads.
    // The addresses of the code in transfer_finisher.hpp, and of a byte that forbids it to call getsockopt.
    std::atomic<uint64_t> finisher_begin{0};
    std::atomic<uint64_t> finisher_end{0};
    std::atomic<uint64_t> finisher_entry{0};
    std::atomic<uint64_t> forbids_socket_options{0};
    // From the thread pointer to a byte that is not 0 while the thread is inside realloc.
    std::atomic<uint64_t> realloc_flag_offset{0};
};

}  // namespace memreel::ring
