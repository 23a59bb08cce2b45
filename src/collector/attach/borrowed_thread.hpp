#pragma once

// All that an attach needs to know of the processor. Only the tracer of a stopped thread may call these.

#include <cstdint>
#include <vector>

#include "collector/attach/target_memory.hpp"
#include "ring/errand.hpp"

namespace memreel::collector {

// What a seccomp filter sees as the architecture.
uint32_t audit_architecture();

// For TargetModules::walk.
std::vector<uint64_t> dwarf_registers_of(uint32_t thread);

// Whether the thread was blocked in a system call, which the kernel will restart.
bool is_waiting_in_call(uint32_t thread);

// A thread that has been sent on an errand.
class BorrowedThread {
public:
    // Saves the thread's state on its stack, and points it at `code`. It sets out when it is let go, which
    // may be by the tracer's death. Of `errand`, this fills in the thread's own part.
    BorrowedThread(uint32_t thread, const TargetMemory& memory, uint64_t code, ring::Errand errand);

    // Where the thread will go on in the program. That can be changed while it waits for the collector.
    uint64_t resumes_at() const;
    void resume_at(uint64_t address) const;

private:
    const TargetMemory& memory_;
    uint64_t frame_ = 0;
};

void move_thread(uint32_t thread, uint64_t address);

}  // namespace memreel::collector
