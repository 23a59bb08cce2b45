#pragma once

// System calls made directly. libc's wrappers would change errno, act on pthread_cancel, and may be
// interposed by the program's allocator or by this library.

#include <fcntl.h>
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

#include "recorder/arch/machine.hpp"
#include "recorder/attributes.hpp"
#include "recorder/linking/libc.hpp"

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
    return enter_kernel(number, values);
}

// By number: the calls for which the program's seccomp filters would kill it.
inline MEMREEL_HIDDEN constinit std::array<std::atomic<bool>, 512> forbidden_calls{};
// Set once a seccomp filter of the program would kill it for making memory executable.
inline MEMREEL_HIDDEN constinit std::atomic<bool> may_not_write_code{false};

// For the recorder's own purposes. ring/own_calls.hpp lists them all.
template <class... Arguments>
long system_call(uint16_t number, Arguments... arguments) {
    return forbidden_calls[number] ? -EPERM : raw_system_call(number, arguments...);
}

// Each makes the call that libc would, as that is the one which a seccomp filter is likely to allow. AArch64
// has only the newer forms.
inline long check_access(const char* path, int mode) {
#ifdef SYS_access
    return system_call(SYS_access, path, mode);
#else
    return system_call(SYS_faccessat, AT_FDCWD, path, mode);
#endif
}

inline long read_link(const char* path, char* buffer, size_t size) {
#ifdef SYS_readlink
    return system_call(SYS_readlink, path, buffer, size);
#else
    return system_call(SYS_readlinkat, AT_FDCWD, path, buffer, size);
#endif
}

inline void* mapped_or_null(long result) { return result < 0 ? nullptr : reinterpret_cast<void*>(result); }

// Zeroed, or null.
inline void* map_private(size_t bytes) {
    return mapped_or_null(system_call(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

inline void unmap(void* memory, size_t bytes) { system_call(SYS_munmap, memory, bytes); }

// For a hook that is installed while other threads run. They find it by a plain load in the program's code,
// which does not make them see what the hook needs, such as the function beneath it. So that is written
// before the first of these, and read after the second.
inline void before_installing_hook() { std::atomic_thread_fence(std::memory_order_release); }
MEMREEL_INLINE void on_entering_hook() { std::atomic_thread_fence(std::memory_order_acquire); }

// Blocks all signals but those that the program ignores. The kernel drops one of those unless the thread that
// it is addressed to blocks it. Then it goes to another thread, and makes that one's epoll_wait fail.
class SignalsBlocked {
public:
    SignalsBlocked() {
        uint64_t all = UINT64_MAX;
        // SIGCHLD is addressed to any thread that has a child, and the others to the first thread.
        const bool is_first = !is_single_threaded() && system_call(SYS_gettid) == system_call(SYS_getpid);
        for (int number = is_first ? 1 : SIGCHLD; number <= (is_first ? 64 : SIGCHLD); ++number) {
            if (is_ignored(number)) all &= ~(uint64_t{1} << (number - 1));
        }
        system_call(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before_, sizeof all);
    }
    SignalsBlocked(const SignalsBlocked&) = delete;
    ~SignalsBlocked() { system_call(SYS_rt_sigprocmask, SIG_SETMASK, &before_, nullptr, sizeof before_); }

private:
    static bool is_ignored(int number) {
        // The kernel's record of an action begins with the handler.
        std::array<sighandler_t, 4> action{SIG_ERR};
        system_call(SYS_rt_sigaction, number, nullptr, action.data(), sizeof before_);
        return action[0] == SIG_IGN || (action[0] == SIG_DFL && (number == SIGCHLD || number == SIGCONT ||
                                                                 number == SIGURG || number == SIGWINCH));
    }

    uint64_t before_ = 0;
};

}  // namespace memreel::recorder
