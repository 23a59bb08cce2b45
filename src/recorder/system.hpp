#pragma once

// System calls made directly. libc's wrappers would change errno, act on pthread_cancel, and may be
// interposed by the program's allocator or by this library.

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <type_traits>

#define MEMREEL_EXPORT __attribute__((visibility("default")))
// For what must run in the frame of the hook, or is on its hot path.
#define MEMREEL_INLINE inline __attribute__((always_inline))
// Lets the compiler address a variable of another file without the GOT.
#define MEMREEL_HIDDEN __attribute__((visibility("hidden")))

namespace memreel::recorder {

template <class T>
long as_register(T value) {
    if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
        return reinterpret_cast<long>(value);
    } else {
        return static_cast<long>(value);
    }
}

// Returns the result, or minus the error number.
template <class... Arguments>
long raw_system_call(long number, Arguments... arguments) {
    const long values[6] = {as_register(arguments)...};
    register long fourth asm("r10") = values[3];
    register long fifth asm("r8") = values[4];
    register long sixth asm("r9") = values[5];
    asm volatile("syscall"
                 : "+a"(number)
                 : "D"(values[0]), "S"(values[1]), "d"(values[2]), "r"(fourth), "r"(fifth), "r"(sixth)
                 : "rcx", "r11", "memory");
    return number;
}

// By number: the calls for which the program's seccomp filters would kill it.
inline MEMREEL_HIDDEN constinit std::array<std::atomic<bool>, 256> forbidden_calls{};

// For the recorder's own purposes. sandbox.cpp lists them all.
template <class... Arguments>
long system_call(uint8_t number, Arguments... arguments) {
    return forbidden_calls[number] ? -EPERM : raw_system_call(number, arguments...);
}

inline void* mapped_or_null(long result) { return result < 0 ? nullptr : reinterpret_cast<void*>(result); }

// Zeroed, or null.
inline void* map_private(size_t bytes) {
    return mapped_or_null(system_call(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

inline void unmap(void* memory, size_t bytes) { system_call(SYS_munmap, memory, bytes); }

// The kernel copies the mask before it looks at the invalid first argument, so nothing changes.
inline bool is_readable(uint64_t address) {
    return address != 0 && system_call(SYS_rt_sigprocmask, -1, address, nullptr, sizeof(uint64_t)) == -EINVAL;
}

class SignalsBlocked {
public:
    SignalsBlocked() {
        const uint64_t all = UINT64_MAX;
        system_call(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before_, sizeof all);
    }
    SignalsBlocked(const SignalsBlocked&) = delete;
    ~SignalsBlocked() { system_call(SYS_rt_sigprocmask, SIG_SETMASK, &before_, nullptr, sizeof before_); }

private:
    uint64_t before_ = 0;
};

// For short work.
class SpinLocked {
public:
    explicit SpinLocked(std::atomic<bool>& lock) : lock_(lock) {
        // In the end it sleeps rather than yields, which would starve a holder of lower priority.
        const timespec pause{0, 20'000};
        for (int tries = 0; lock_.exchange(true, std::memory_order_acquire); ++tries) {
            tries < 100 ? __builtin_ia32_pause() : void(system_call(SYS_nanosleep, &pause, nullptr));
        }
    }
    SpinLocked(const SpinLocked&) = delete;
    ~SpinLocked() { lock_.store(false, std::memory_order_release); }

private:
    std::atomic<bool>& lock_;
};

// Also blocks signals, so that a garbage collector cannot suspend the holder.
class Locked {
public:
    explicit Locked(std::atomic<bool>& lock) : locked_(lock) {}

private:
    SignalsBlocked blocked_;
    SpinLocked locked_;
};

}  // namespace memreel::recorder
