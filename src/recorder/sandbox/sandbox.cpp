#include "recorder/sandbox/sandbox.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "recorder/linking/libc.hpp"
#include "recorder/safe_read.hpp"
#include "recorder/sandbox/seccomp_filter.hpp"
#include "recorder/session/reentrancy_guard.hpp"

namespace memreel::recorder {
namespace {

// An optional call has a substitute, so a filter that forbids it does not count as confining the recorder.
enum class Need : bool { kRequired, kOptional };

struct OwnCall {
    int number;
    std::array<int64_t, 4> arguments;
    Need need = Need::kRequired;
};

// Stands for an address, a size or a descriptor.
constexpr int64_t kAny = 4096;
constexpr int64_t kReadWrite = PROT_READ | PROT_WRITE;

// Every use of system_call() must be listed here, and so must the calls that libc may make for the recorder.
constexpr auto kOwnCalls = std::to_array<OwnCall>({
    {SYS_access, {kAny, R_OK}},
    {SYS_clock_gettime, {CLOCK_MONOTONIC, kAny}, Need::kOptional},
    {SYS_close, {kAny}},
    {SYS_connect, {kAny, kAny, kAny}},
    {SYS_futex, {kAny, FUTEX_WAIT, 1, kAny}},
    {SYS_futex, {kAny, FUTEX_WAKE, 1}},
    {SYS_futex, {kAny, FUTEX_CMP_REQUEUE_PRIVATE}},
    {SYS_getcwd, {kAny, kAny}},
    {SYS_getpid},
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
    {SYS_mprotect, {kAny, kAny, kReadWrite}},
    {SYS_mremap, {kAny, 0, kAny, MREMAP_MAYMOVE}},
    {SYS_munlock, {kAny, kAny}, Need::kOptional},
    {SYS_munmap, {kAny, kAny}},
    {SYS_nanosleep, {kAny}},
    {SYS_newfstatat, {AT_FDCWD, kAny, kAny, AT_SYMLINK_NOFOLLOW}, Need::kOptional},
    {SYS_prctl, {PR_GET_NAME, kAny}},
    {SYS_prctl, {PR_GET_SECCOMP}},
    {SYS_process_vm_readv, {kAny, kAny, 1, kAny}, Need::kOptional},
    {SYS_prlimit64, {0, RLIMIT_AS, 0, kAny}, Need::kOptional},
    {SYS_readlink, {kAny, kAny, kAny}},
    {SYS_recvmsg, {kAny, kAny, MSG_CMSG_CLOEXEC}},
    {SYS_rt_sigprocmask, {-1, kAny, 0, 8}},
    {SYS_rt_sigprocmask, {SIG_BLOCK, kAny, kAny, 8}},
    {SYS_rt_sigprocmask, {SIG_SETMASK, kAny, 0, 8}},
    {SYS_rt_tgsigqueueinfo, {kAny, kAny, kAny, kAny}, Need::kOptional},
    {SYS_sendto, {kAny, kAny, kAny, MSG_NOSIGNAL}},
    {SYS_setsockopt, {kAny, SOL_SOCKET, SO_RCVTIMEO, kAny}},
    {SYS_setsockopt, {kAny, SOL_SOCKET, SO_SNDTIMEO, kAny}},
    {SYS_socket, {AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC}},
    {SYS_tgkill, {kAny, kAny}},
});

bool is_fatal(const sock_fprog& filter, const OwnCall& call) {
    seccomp_data data{call.number, kAuditArch, reinterpret_cast<uint64_t>(&is_fatal)};
    std::ranges::copy(call.arguments, data.args);
    const uint32_t action = verdict_of({filter.filter, filter.len}, data) & SECCOMP_RET_ACTION_FULL;
    return action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG && action != SECCOMP_RET_ERRNO;
}

// Whether the kernel would refuse the filter without looking at its instructions. A program may pass a bad
// address to learn whether there is seccomp.
bool is_malformed(const sock_fprog* filter) {
    // Under an earlier filter it may not be possible to tell.
    if (forbidden_calls[SYS_rt_sigprocmask]) return false;
    const auto is_bad = [](const void* address) { return !is_readable(reinterpret_cast<uint64_t>(address)); };
    return is_bad(filter) || is_bad(&filter->filter) || filter->len == 0 || filter->len > BPF_MAXINSNS ||
           is_bad(filter->filter) || is_bad(filter->filter + filter->len - 1);
}

void say(std::string_view caveat) {
    if (const ReentrancyGuard guard; guard) guard->ring.write_with_text(Kind::kCaveat, 0, {}, {caveat});
}

}  // namespace

long enter_sandbox(const sock_fprog* filter, long number, const std::array<long, 3>& arguments) {
    if (filter != nullptr && is_malformed(filter))
        return raw_system_call(number, arguments[0], arguments[1], arguments[2]);
    make_room_for_sandbox();
    if (filter == nullptr)
        say("A thread asked for the strict mode of seccomp, in which its events are lost.");
    const bool clock_needs_call = prepare_clock_for_sandbox();
    const bool was_confined = is_confined();
    // The calls are forbidden before the filter goes on, as it may apply to all threads at once.
    std::array<bool, kOwnCalls.size()> added{};
    for (size_t i = 0; i < added.size(); ++i) {
        added[i] = (filter == nullptr || is_fatal(*filter, kOwnCalls[i])) &&
                   !forbidden_calls[kOwnCalls[i].number].exchange(true);
    }
    const long result = raw_system_call(number, arguments[0], arguments[1], arguments[2]);
    for (size_t i = 0; i < added.size(); ++i) {
        if (added[i] && result < 0) forbidden_calls[kOwnCalls[i].number] = false;
    }
    if (filter != nullptr && clock_needs_call && forbidden_calls[SYS_clock_gettime])
        say("A seccomp filter forbids reading the clock. From then on the times of events may stand still.");
    if (filter == nullptr) {
        // Not even the clock may be read.
        if (result == 0) local.activity = Activity::kUnrecordable;
    } else if (is_confined() && !was_confined) {
        say("A seccomp filter forbids system calls that the recorder uses. From then on stacks may stop "
            "early, new threads and children may be missing, and programs that it runs are not recorded.");
    }
    return result;
}

bool is_confined() {
    return std::ranges::any_of(kOwnCalls, [](const OwnCall& call) {
        return call.need == Need::kRequired && forbidden_calls[call.number];
    });
}

}  // namespace memreel::recorder
