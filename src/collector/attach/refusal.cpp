#include "collector/attach/refusal.hpp"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "collector/proc.hpp"
#include "collector/snapshot/threads/stopped_threads.hpp"

namespace memreel::collector {
namespace {

constexpr char kRecordFromStart[] = "start the program with `memreel record` instead";

uint64_t status_number(uint32_t pid, std::string_view name, int base = 10) {
    return std::strtoull(status_field(pid, name).c_str(), nullptr, base);
}

// The field has the real, effective, saved and file system ids.
bool has_only_id(uint32_t pid, std::string_view name, uint32_t id) {
    const std::vector<std::string> ids = absl::StrSplit(status_field(pid, name), '\t');
    return std::ranges::all_of(ids, [&](const std::string& text) { return text == std::to_string(id); });
}

TracePermissions permissions_for(uint32_t pid) {
    // The kernel gives the files of an undumpable process to root.
    struct stat memory {};
    stat(fmt::format("/proc/{}/mem", pid).c_str(), &memory);
    const std::string yama =
        read_all(Descriptor(open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC)));
    const auto user = static_cast<uint32_t>(status_number(pid, "Uid"));
    return {.own_user = geteuid(),
            .target_user = user,
            .has_same_ids = has_only_id(pid, "Uid", geteuid()) && has_only_id(pid, "Gid", getegid()),
            .is_dumpable = memory.st_uid == user,
            .has_capability = (status_number(getpid(), "CapEff", 16) >> CAP_SYS_PTRACE & 1) != 0,
            .yama_scope = static_cast<int>(std::strtol(yama.c_str(), nullptr, 10))};
}

}  // namespace

std::string explain_denial(const TracePermissions& permissions) {
    if (permissions.yama_scope >= 3) {
        return fmt::format("Yama forbids all tracing until the next boot (kernel.yama.ptrace_scope is 3); {}",
                           kRecordFromStart);
    }
    if (permissions.has_capability) {
        return "a security module such as SELinux or AppArmor denies permission to trace it, or it belongs "
               "to an outer user namespace; look in the audit log, or run memreel on the host";
    }
    if (permissions.own_user == 0) {
        return "memreel has no permission to trace it, as it runs without the capability SYS_PTRACE; give "
               "its container that (docker run --cap-add SYS_PTRACE), or run memreel on the host";
    }
    if (!permissions.has_same_ids) {
        return fmt::format(
            "no permission: it runs as another user or group (uid {}); run memreel as root, with sudo",
            permissions.target_user);
    }
    if (!permissions.is_dumpable) {
        return "no permission: it is not dumpable, as after a change of user or PR_SET_DUMPABLE; run memreel "
               "as root, with sudo";
    }
    if (permissions.yama_scope != 0) {
        return fmt::format(
            "Yama lets only root trace it (kernel.yama.ptrace_scope is {}); run memreel with sudo, or allow "
            "it with `sudo sysctl kernel.yama.ptrace_scope=0`",
            permissions.yama_scope);
    }
    return "no permission: it has capabilities that memreel lacks, or a security module protects it; run "
           "memreel as root, with sudo";
}

std::optional<std::string> why_not_attachable(uint32_t pid) {
    const std::optional<ProcessStatus> status = status_of(pid);
    if (!status) return "there is no such process";
    if (pid == static_cast<uint32_t>(getpid())) return "that is memreel itself";
    if (const uint64_t process = status_number(pid, "Tgid"); process != pid && process != 0)
        return fmt::format("that is a thread; attach to its process with -p {}", process);
    if (status->state == 'Z') return "it has ended, or at least its first thread has";
    if (command_of(pid).empty() && status_field(pid, "VmSize").empty()) return "it is a thread of the kernel";
    if (!open_proc(pid, "mem") && (errno == EACCES || errno == EPERM))
        return explain_denial(permissions_for(pid));
    if (status->state == 'T')
        return fmt::format("it is stopped, and must run to load the recorder; resume it with `kill -CONT {}`",
                           pid);
    if (status_field(pid, "Seccomp") == "1")
        return "it is in the strict mode of seccomp, which allows none of the recorder's system calls";
    return std::nullopt;
}

std::optional<std::string> why_traced(uint32_t pid) {
    for (const uint32_t thread : threads_of(pid)) {
        const auto tracer = static_cast<uint32_t>(status_number(thread, "TracerPid"));
        if (tracer == 0 || status_number(tracer, "Tgid") == static_cast<uint64_t>(getpid())) continue;
        return fmt::format(
            "a debugger or tracer has it, {} ({}), and a process can have only one; detach that first",
            status_number(tracer, "Tgid"), name_of_thread(tracer));
    }
    return std::nullopt;
}

}  // namespace memreel::collector
