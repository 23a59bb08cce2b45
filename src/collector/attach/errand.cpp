#include "collector/attach/errand.hpp"

#include <dlfcn.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <cstring>
#include <filesystem>
#include <random>

#include "collector/attach/container.hpp"
#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

// The thread writes its descriptor over the last slashes. No program would spell a path of its own like this,
// which matters because the loader takes two libraries of one name for the same.
constexpr std::string_view kDescriptorPath = "/proc/thread-self/fd////////////";
// Makes glibc's inner function, which it has before 2.34 even without libdl, act as dlopen does.
constexpr int kInnerDlopen = INT32_MIN;

// A lock that spins cannot be seen from outside, so the other threads are let go after this long in any case.
constexpr auto kMaxHold = std::chrono::milliseconds(250);
constexpr auto kErrandTimeout = std::chrono::seconds(20);

bool waits_for_lock(uint32_t thread) {
    return read_all(open_proc(thread, "syscall")).starts_with(fmt::format("{} ", SYS_futex));
}

void require_free_descriptors(uint32_t pid) {
    constexpr uint64_t kNeeded = 3;
    constexpr std::string_view kLabel = "Max open files";
    const std::string limits = read_all(open_proc(pid, "limits"));
    const size_t line = limits.find(kLabel);
    if (line == std::string::npos) return;
    const uint64_t limit = std::strtoull(&limits[line + kLabel.size()], nullptr, 10);
    uint64_t used = 0;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/fd", pid), error);
         !error && entry != end(entry); entry.increment(error)) {
        used += std::stoull(entry->path().filename()) < limit ? 1 : 0;
    }
    if (used + kNeeded <= limit) return;
    throw Error(
        "it is at its limit of {} open files, and needs {} more for a moment; raise the limit with `prlimit "
        "--pid {} --nofile={}`",
        limit, kNeeded, pid, limit + 16);
}

}  // namespace

Errand::Errand(const Target& target, ring::Task task, const std::string& recorder_path)
    : target_(target), socket_(socket_in_network_of(target.pid)) {
    require_free_descriptors(target.pid);
    ring::Briefing& briefing = *briefing_;
    std::random_device random;
    briefing.token = uint64_t{random()} << 32 | random() | 1;
    briefing.task = task;
    briefing.errno_location = target.libc_function("__errno_location");
    briefing.do_task = target.file.do_task + target.recorder.value_or(Range{}).begin;
    if (target.recorder) return;

    const uint64_t inner_dlopen = target.libc_function("__libc_dlopen_mode");
    briefing.dlopen = inner_dlopen != 0 ? inner_dlopen : target.libc_function("dlopen");
    briefing.dlopen_flags = RTLD_NOW | (inner_dlopen != 0 ? kInnerDlopen : 0);
    briefing.dlerror = target.libc_function("dlerror");
    if (briefing.dlopen == 0) throw Error("its C library has no dlopen");
    sends_library_ = has_proc_mounted(target.pid);
    const std::string_view path = sends_library_ ? kDescriptorPath : recorder_path;
    briefing.path_size = static_cast<uint32_t>(path.copy(briefing.path, sizeof briefing.path - 1));
}

std::optional<ring::Report> Errand::run(StoppedThreads& threads, uint32_t thread) {
    ring::Errand errand{.token = briefing_->token, .address = {.family = AF_UNIX}};
    socket_.name().copy(&errand.address.path[1], ring::kSocketNameBytes);
    began_ = std::chrono::steady_clock::now();
    thread_.emplace(thread, target_.memory, target_.errand.begin + target_.file.errand.entry, errand);
    threads.let_go(thread_id_ = thread);
    return converse(true);
}

ring::Report Errand::await_report() { return *converse(false); }

std::optional<ring::Report> Errand::converse(bool holds_others) {
    while (!connection_) {
        if (!await(socket_.descriptor(), holds_others)) return std::nullopt;
        // Any process may connect to an abstract socket.
        Descriptor connection = socket_.accept();
        if (!connection) throw errno_error("its thread's connection cannot be accepted");
        if (peer_of(connection.get()) != target_.pid) continue;
        connection_ = std::move(connection);
        send_briefing();
    }
    if (!await(connection_.get(), holds_others)) return std::nullopt;
    ring::Report report{};
    if (recv(connection_.get(), &report, sizeof report, 0) != sizeof report) throw Error(kMemoryIsGone);
    if (report.outcome != ring::Outcome::kNotLoaded) return report;

    const std::string message = target_.memory.read_bytes(report.address, 512);
    throw Error("it cannot load the recorder{}{}; {}", message.empty() ? "" : ": ", message.c_str(),
                sends_library_ ? "it needs permission to run code from a memfd (see vm.memfd_noexec)"
                               : "it has no /proc, so it needs a /tmp that memreel can write to");
}

// Returns false if the other threads must be let go first.
bool Errand::await(int descriptor, bool holds_others) const {
    for (pollfd wanted{descriptor, POLLIN}; poll(&wanted, 1, 1) != 1;) {
        const auto waited = std::chrono::steady_clock::now() - began_;
        if (holds_others && (waited > kMaxHold || waits_for_lock(thread_id_))) return false;
        if (target_.memory.is_gone()) throw Error(kMemoryIsGone);
        if (waited > kErrandTimeout) {
            throw Error(
                "its thread {} did not answer; it may be stopped, or at its limit of memory, or kept from "
                "connecting by SELinux or AppArmor",
                thread_id_);
        }
    }
    return true;
}

void Errand::send_briefing() const {
    const int library = target_.file.memory.get();
    iovec data{briefing_.get(), sizeof *briefing_};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof library)] = {};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1};
    if (sends_library_) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        cmsghdr* header = CMSG_FIRSTHDR(&message);
        *header = {.cmsg_len = CMSG_LEN(sizeof library), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        std::memcpy(CMSG_DATA(header), &library, sizeof library);
    }
    if (sendmsg(connection_.get(), &message, MSG_NOSIGNAL) < 0)
        throw errno == EPIPE || errno == ECONNRESET ? Error(kMemoryIsGone)
                                                    : errno_error("cannot send it the recorder");
}

}  // namespace memreel::collector
