#pragma once

// The system calls that the recorder makes. It checks them against a seccomp filter that the program is about
// to install, and the collector against those of a process that it is about to attach to.

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/ipc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ctime>

#include "ring/seccomp_filter.hpp"

namespace memreel::ring {

// An optional call has a substitute, so a filter that forbids it does not count as confining the recorder.
enum class Need : bool { kRequired, kOptional };

struct OwnCall {
    int number;
    std::array<int64_t, 4> arguments;
    Need need = Need::kRequired;
};

// Stands for an address, a size or a descriptor.
inline constexpr int64_t kAny = 4096;
inline constexpr int64_t kReadWrite = PROT_READ | PROT_WRITE;

// Every use of system_call() must be listed here, and so must the calls that libc may make for the recorder.
inline constexpr auto kOwnCalls = std::to_array<OwnCall>({
#ifdef SYS_access
    {SYS_access, {kAny, R_OK}},
    {SYS_readlink, {kAny, kAny, kAny}},
#else
    {SYS_faccessat, {AT_FDCWD, kAny, R_OK}},
    {SYS_readlinkat, {AT_FDCWD, kAny, kAny, kAny}},
#endif
    {SYS_clock_gettime, {CLOCK_MONOTONIC, kAny}, Need::kOptional},
    {SYS_close, {kAny}},
    {SYS_connect, {kAny, kAny, kAny}},
    {SYS_futex, {kAny, FUTEX_WAIT, 1, kAny}},
    {SYS_futex, {kAny, FUTEX_WAKE, 1}},
    {SYS_futex, {kAny, FUTEX_CMP_REQUEUE_PRIVATE}},
    {SYS_getcwd, {kAny, kAny}},
    {SYS_getpid},
    {SYS_getsockopt, {kAny, SOL_SOCKET, SO_RCVTIMEO, kAny}, Need::kOptional},
    {SYS_getsockopt, {kAny, SOL_SOCKET, SO_SNDTIMEO, kAny}, Need::kOptional},
    {SYS_getsockopt, {kAny, SOL_SOCKET, SO_TYPE, kAny}, Need::kOptional},
    {SYS_gettid},
    {SYS_madvise, {kAny, kAny, MADV_DONTDUMP}},
    {SYS_madvise, {kAny, kAny, MADV_DONTFORK}},
    {SYS_madvise, {kAny, kAny, MADV_DONTNEED}},
    {SYS_madvise, {kAny, kAny, MADV_HUGEPAGE}},
    {SYS_madvise, {kAny, kAny, MADV_POPULATE_WRITE}},
    {SYS_madvise, {kAny, kAny, MADV_WIPEONFORK}},
    {SYS_membarrier, {}, Need::kOptional},
    {SYS_mmap, {0, kAny, kReadWrite, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE}},
    {SYS_mmap, {0, kAny, kReadWrite, MAP_SHARED}},
    {SYS_mmap, {kAny, kAny, kReadWrite, MAP_SHARED | MAP_FIXED}},
    {SYS_mmap, {kAny, kAny, kReadWrite, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED}},
    {SYS_mprotect, {kAny, kAny, kReadWrite}},
    {SYS_mremap, {kAny, 0, kAny, MREMAP_MAYMOVE}},
    {SYS_munlock, {kAny, kAny}, Need::kOptional},
    {SYS_munmap, {kAny, kAny}},
    {SYS_newfstatat, {AT_FDCWD, kAny, kAny, AT_SYMLINK_NOFOLLOW}, Need::kOptional},
    {SYS_prctl, {PR_GET_NAME, kAny}},
    {SYS_prctl, {PR_GET_SECCOMP}},
    {SYS_process_vm_readv, {kAny, kAny, 1, kAny}, Need::kOptional},
    {SYS_prlimit64, {0, RLIMIT_AS, 0, kAny}, Need::kOptional},
    {SYS_recvmsg, {kAny, kAny, MSG_CMSG_CLOEXEC}},
    {SYS_recvmsg, {kAny, kAny, 0}},
    {SYS_rt_sigaction, {SIGCHLD, 0, kAny, 8}, Need::kOptional},
    {SYS_rt_sigprocmask, {-1, kAny, 0, 8}},
    {SYS_rt_sigprocmask, {SIG_BLOCK, kAny, kAny, 8}},
    {SYS_rt_sigprocmask, {SIG_SETMASK, kAny, 0, 8}},
    {SYS_rt_tgsigqueueinfo, {kAny, kAny, kAny, kAny}, Need::kOptional},
    {SYS_sendto, {kAny, kAny, kAny, MSG_NOSIGNAL}},
    {SYS_setsockopt, {kAny, SOL_SOCKET, SO_RCVTIMEO, kAny}},
    {SYS_setsockopt, {kAny, SOL_SOCKET, SO_SNDTIMEO, kAny}},
    {SYS_shmctl, {kAny, IPC_STAT, kAny}, Need::kOptional},
    {SYS_socket, {AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC}},
    {SYS_tgkill, {kAny, kAny}},
});

// These only patch code. A filter that forbids them may still allow the same calls with other arguments.
inline constexpr auto kCodeWritingCalls = std::to_array<OwnCall>({
    {SYS_mmap, {kAny, kAny, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS}},
    {SYS_mprotect, {kAny, kAny, kReadWrite | PROT_EXEC}},
    {SYS_mprotect, {kAny, kAny, PROT_READ | PROT_EXEC}},
});

// `arch` is an AUDIT_ARCH value.
inline uint32_t action_for(std::span<const sock_filter> filter, const OwnCall& call, uint32_t arch) {
    seccomp_data data{call.number, arch, reinterpret_cast<uint64_t>(&call)};
    std::ranges::copy(call.arguments, data.args);
    return verdict_of(filter, data) & SECCOMP_RET_ACTION_FULL;
}

constexpr bool is_fatal(uint32_t action) {
    return action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG && action != SECCOMP_RET_ERRNO;
}

}  // namespace memreel::ring
