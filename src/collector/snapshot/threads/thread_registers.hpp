#pragma once

// All that snapshots need to know of the processor. This is the x86-64 version.

#include <sys/user.h>

#include <optional>

#include "collector/snapshot/threads/thread_context.hpp"
#include "model/range_map.hpp"

namespace memreel::collector {

// A function may use this much below its stack pointer.
inline constexpr uint64_t kRedZoneBytes = 128;

// The modules' thread-local variables lie below the thread pointer, the executable's nearest to it. The C
// library's record of the thread lies above.
inline Range thread_storage_around(uint64_t thread_pointer, uint64_t variable_bytes) {
    constexpr uint64_t kThreadRecordBytes = 2560;
    return {thread_pointer - std::min(variable_bytes, thread_pointer), thread_pointer + kThreadRecordBytes};
}

// glibc's record of a thread begins with its own address, that of its table of storage (dtv), and its own
// again.
inline uint64_t storage_table_pointer(uint64_t thread_pointer) { return thread_pointer + 8; }
inline bool is_thread_record(uint64_t address, uint64_t first_word, uint64_t third_word) {
    return first_word == address && third_word == address;
}

// The registers of a thread that ptrace has stopped. Only its tracer may use this.
class ThreadRegisters {
public:
    // Nothing unless the thread has stopped.
    static std::optional<ThreadRegisters> of(uint32_t thread);

    ThreadContext context() const;
    uint64_t instruction_pointer() const { return values_.rip; }

    // The system call that the thread was leaving, or -1.
    int64_t system_call() const { return static_cast<int64_t>(values_.orig_rax); }
    uint64_t argument(size_t index) const;
    int64_t result() const { return static_cast<int64_t>(values_.rax); }

    // These two change the thread.
    void set_result(int64_t result);
    // The thread leaves its system call through the recorder's transfer finisher, at `address`.
    void return_through(uint64_t address);

private:
    explicit ThreadRegisters(uint32_t thread) : thread_(thread) {}

    uint32_t thread_;
    user_regs_struct values_{};
};

}  // namespace memreel::collector
