#include "collector/attach/seccomp_check.hpp"

#include <sys/ptrace.h>

#include <set>

#include "collector/attach/borrowed_thread.hpp"
#include "collector/proc.hpp"
#include "ring/own_calls.hpp"

namespace memreel::collector {
namespace {

using Filter = std::vector<sock_filter>;
using ring::kAny;

struct NamedCall {
    const char* name;
    ring::OwnCall call;
};

// Those of the errand's own code, and of dlopen. An optional one may fail, as long as it does not kill.
constexpr auto kErrandCalls = std::to_array<NamedCall>({
    {"rt_sigprocmask", {SYS_rt_sigprocmask, {SIG_SETMASK, kAny, 0, 8}}},
    {"rt_sigpending", {SYS_rt_sigpending, {kAny, 8}, ring::Need::kOptional}},
    {"rt_sigaction", {SYS_rt_sigaction, {SIGUSR1, 0, kAny, 8}, ring::Need::kOptional}},
    {"mmap", {SYS_mmap, {0, kAny, ring::kReadWrite, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE}}},
    {"mmap of code",
     {SYS_mmap, {kAny, kAny, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED | MAP_DENYWRITE}}},
    {"mprotect", {SYS_mprotect, {kAny, kAny, PROT_READ}}},
    {"munmap", {SYS_munmap, {kAny, kAny}}},
    {"brk", {SYS_brk, {kAny}, ring::Need::kOptional}},
    {"socket(AF_UNIX)", {SYS_socket, {AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC}}},
    {"connect", {SYS_connect, {kAny, kAny, kAny}}},
    {"recvmsg", {SYS_recvmsg, {kAny, kAny, MSG_CMSG_CLOEXEC}}},
    {"sendto", {SYS_sendto, {kAny, kAny, kAny, MSG_NOSIGNAL}}},
    {"openat", {SYS_openat, {AT_FDCWD, kAny, O_RDONLY | O_CLOEXEC}}},
    {"read", {SYS_read, {kAny, kAny, kAny}}},
    {"pread64", {SYS_pread64, {kAny, kAny, kAny}, ring::Need::kOptional}},
    {"fstat", {SYS_fstat, {kAny, kAny}, ring::Need::kOptional}},
    {"newfstatat", {SYS_newfstatat, {kAny, kAny, kAny, AT_EMPTY_PATH}, ring::Need::kOptional}},
    {"close", {SYS_close, {kAny}}},
});

// Nothing if memreel may not read them.
std::optional<std::vector<Filter>> filters_of(uint32_t thread) {
    std::vector<Filter> filters;
    while (true) {
        const long size = ptrace(PTRACE_SECCOMP_GET_FILTER, thread, filters.size(), nullptr);
        if (size < 0) return errno == ENOENT || errno == ESRCH ? std::optional(filters) : std::nullopt;
        Filter filter(size);
        ptrace(PTRACE_SECCOMP_GET_FILTER, thread, filters.size(), filter.data());
        filters.push_back(std::move(filter));
    }
}

// As in a container, whose runtime gives all its processes one filter. memreel makes the same calls itself.
bool has_filters_of_memreel(uint32_t thread) {
    const std::string count = status_field(thread, "Seccomp_filters");
    return !count.empty() && count == status_field(getpid(), "Seccomp_filters");
}

void check_filter(const Filter& filter, ForbiddenCalls& forbidden) {
    const auto refuse = [](std::string_view call) {
        return Error(
            "its seccomp filter forbids {}, which the recorder needs; allow that (with systemd, in "
            "SystemCallFilter= or RestrictAddressFamilies=), or start the program with `memreel record`",
            call);
    };
    for (const auto& [name, call] : kErrandCalls) {
        const uint32_t action = ring::action_for(filter, call, audit_architecture());
        if (ring::is_fatal(action) || (action == SECCOMP_RET_ERRNO && call.need == ring::Need::kRequired))
            throw refuse(name);
    }
    for (const ring::OwnCall& call : ring::kOwnCalls) {
        if (!ring::is_fatal(ring::action_for(filter, call, audit_architecture()))) continue;
        if (call.need == ring::Need::kRequired)
            throw refuse(fmt::format("the system call number {}", call.number));
        forbidden.at(call.number) = true;
    }
}

}  // namespace

ForbiddenCalls check_seccomp(const Target& target, bool trusts_unread) {
    ForbiddenCalls forbidden{};
    // Threads nearly always share their filters.
    std::set<std::string> checked;
    for (const uint32_t thread : target.filtered_threads) {
        if (status_field(thread, "Seccomp") == "1")
            throw Error("its thread {} is in the strict mode of seccomp, where nothing can be recorded",
                        thread);
        const std::optional<std::vector<Filter>> filters = filters_of(thread);
        if (!filters && !trusts_unread && !has_filters_of_memreel(thread)) {
            throw Error(
                "it has a seccomp filter, which might kill it for the recorder's system calls, and memreel "
                "may not read that; run memreel as root on the host, or add --ignore-seccomp if you know "
                "that the filter kills for none, like a container runtime's default");
        }
        for (const Filter& filter : filters.value_or(std::vector<Filter>{})) {
            if (checked
                    .emplace(reinterpret_cast<const char*>(filter.data()), filter.size() * sizeof filter[0])
                    .second)
                check_filter(filter, forbidden);
        }
    }
    return forbidden;
}

}  // namespace memreel::collector
