#pragma once

// What the kernel's calls do when a signal comes. Each of these is about a thread that has stopped on its way
// out of one.

#include <chrono>
#include <optional>

#include "collector/snapshot/threads/thread_registers.hpp"
#include "ring/transfer_finisher.hpp"

namespace memreel::collector {

// Whether it has given up its wait, though it can be made again.
bool is_interrupted_wait(const ThreadRegisters& registers);

struct WaitTimeout {
    std::chrono::milliseconds length{};
    int64_t result = 0;  // once that has passed
    // If this is not 0, it names the option of the call's socket that has the length.
    uint32_t socket_option = 0;
};

// Nothing if the wait has none, or none that is known.
std::optional<WaitTimeout> timeout_of(uint32_t thread, const ThreadRegisters& registers);

// For a positive result. Nothing if the call would have returned the same without a signal.
std::optional<ring::FinisherTask> rest_of_transfer(uint32_t thread, const ThreadRegisters& registers);

}  // namespace memreel::collector
