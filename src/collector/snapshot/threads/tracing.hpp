#pragma once

// Small tools for a thread that traces those of another process.

#include <sched.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace memreel::collector {

// Runs `work` on a new thread, which may trace the threads of `pid`. The end of that thread lets them all go,
// and this returns after that. Throws what `work` throws.
void run_as_tracer(uint32_t pid, const std::function<void()>& work);

// From the memory of a thread that the caller has stopped. A byte that cannot be read is 0.
std::optional<uint64_t> peek_word(uint32_t thread, uint64_t address);
uint8_t peek_byte(uint32_t thread, uint64_t address);

// One of the sets of signals in a thread's status, such as SigBlk.
uint64_t signals_in(uint32_t thread, std::string_view field);

// A seccomp filter on memreel itself, such as systemd's @system-service, may kill for a system call. A child
// finds out, so keep the answer.
bool survives_call(long number);

// While it lives, no ordinary thread takes the processor from this one. Only root has that right.
class Unpreempted {
public:
    Unpreempted();
    Unpreempted(const Unpreempted&) = delete;
    Unpreempted& operator=(const Unpreempted&) = delete;
    ~Unpreempted();

private:
    bool is_raised_ = false;
};

}  // namespace memreel::collector
