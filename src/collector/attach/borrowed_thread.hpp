#pragma once

// Borrowing a thread, of which each processor has a part in its folder. Only the tracer of a stopped thread
// may call these.

#include <cstdint>

#include "collector/attach/target_memory.hpp"
#include "collector/snapshot/threads/thread_registers.hpp"
#include "ring/errand.hpp"

namespace memreel::collector {

struct Target;

// What a seccomp filter sees as the architecture.
uint32_t audit_architecture();

// Throws an Error if the thread has ended.
ThreadRegisters registers_of_stopped(uint32_t thread);

// Whether the thread could get back from an errand to where it is now, with all its state. Throws an Error if
// it never will.
bool can_borrow(const Target& target, uint32_t thread);

// Whether the thread was blocked in a system call, which the kernel will restart.
bool is_waiting_in_call(uint32_t thread);

// A thread that has been sent on an errand.
class BorrowedThread {
public:
    // Saves the thread's state on its stack, and points it at `code`. It sets out when it is let go, which
    // may be by the tracer's death. Of `errand`, this fills in the thread's own part.
    BorrowedThread(uint32_t thread, const TargetMemory& memory, uint64_t code, ring::Errand errand);

    // Where the thread will go on in the program. That can be changed while it waits for the collector.
    uint64_t resumes_at() const { return memory_.get<uint64_t>(address_of_resumption()); }
    void resume_at(uint64_t address) const { memory_.put(address_of_resumption(), address); }

private:
    static ring::Errand errand_for(uint32_t thread, const ThreadRegisters& registers, ring::Errand errand);
    static uint32_t restart_call_of(const ThreadRegisters& registers);
    static void block_for_errand(uint32_t thread, const ring::Errand& errand);
    uint64_t address_of_resumption() const;

    const TargetMemory& memory_;
    uint64_t frame_ = 0;
};

void move_thread(uint32_t thread, uint64_t address);

}  // namespace memreel::collector
