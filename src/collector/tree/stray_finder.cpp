#include "collector/tree/stray_finder.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <unistd.h>

#include <bit>
#include <cstdlib>

#include "collector/launch/preload.hpp"
#include "collector/proc.hpp"
#include "collector/tree/network_sockets.hpp"
#include "collector/tree/process_tree.hpp"
#include "ring/handshake.hpp"

namespace memreel::collector {
namespace {

// Bounds the cost of a look on a machine that starts threads or processes very quickly.
constexpr uint32_t kMaxPidsPerLook = 2048;

// Any recording counts, as a memreel that runs inside this one records its program itself.
bool loads_recorder(const std::string& environment) {
    bool has_session = false;
    bool has_library = false;
    for (const absl::string_view entry : absl::StrSplit(environment, absl::ByChar('\0'))) {
        const absl::string_view name = entry.substr(0, entry.find('='));
        has_session = has_session || name == ring::kSessionVariable;
        if (name != ring::kPreloadVariable) continue;
        for (const char* sign : {kRecorderName, ring::kLentDescriptorPrefix})
            has_library = has_library || absl::StrContains(entry, sign);
    }
    return has_session && has_library;
}

}  // namespace

std::optional<UnrecordedProcess> inspect_program(uint32_t pid) {
    // Exec sets the address of the code after it has put the environment in place.
    const std::optional<ProcessStatus> before = status_of(pid);
    if (!before || !before->has_run_program || !before->shows_addresses()) return std::nullopt;
    const Descriptor environment = open_proc(pid, "environ");
    const bool has_recorder = loads_recorder(read_all(environment));
    std::string program = executable_of(pid);
    // An image that is gone has an empty environment too.
    const std::optional<ProcessStatus> after = status_of(pid);
    if (!environment || program.empty() || !after || !after->is_same_image(*before)) return std::nullopt;
    return UnrecordedProcess{
        has_recorder ? UnrecordedProcess::Kind::kNotConnected : UnrecordedProcess::Kind::kLacksRecorder,
        std::move(program)};
}

StrayFinder::StrayFinder(ProcessTree& tree, const NetworkSockets& networks, std::optional<uint32_t> program)
    : tree_(tree),
      networks_(networks),
      load_(open("/proc/loadavg", O_RDONLY | O_CLOEXEC)),
      last_pid_(program ? *program : latest_pid()) {}

uint32_t StrayFinder::latest_pid() const {
    const std::string load = read_all(load_);
    return static_cast<uint32_t>(std::strtoul(&load[load.rfind(' ') + 1], nullptr, 10));
}

void StrayFinder::look() {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_look_) return;
    next_look_ = now + kPeriod;

    const uint32_t last = latest_pid();
    // Pids wrap at the system's maximum, and the few that came just before that are near the last one seen.
    if (last < last_pid_) {
        for (uint32_t pid = last_pid_ + 1; pid <= last_pid_ + kMaxPidsPerLook / 8; ++pid) consider(pid);
        last_pid_ = 0;
    }
    last_pid_ = std::max(last_pid_, last - std::min(last, kMaxPidsPerLook));
    while (last_pid_ < last) consider(++last_pid_);

    // One that was made by clone may never run a program, so it is looked at ever less often.
    for (auto at = undecided_.begin(); at != undecided_.end();) {
        const uint64_t looks = ++at->second;
        const bool is_due = std::has_single_bit(looks) || looks % 32 == 0;
        at = is_due && settle(at->first) ? undecided_.erase(at) : std::next(at);
    }
}

void StrayFinder::consider(uint32_t pid) {
    // Only a process has a pidfd, which passes over threads without a read in /proc.
    if (tree_.is_running(pid) || !open_pidfd(pid)) return;
    const uint32_t parent = parent_of(pid);
    // An orphan becomes the collector's child.
    if (!tree_.is_running(parent) && !undecided_.contains(parent) &&
        parent != static_cast<uint32_t>(getpid()))
        return;
    tree_.note_child_of(parent);
    undecided_[pid] = 0;
}

// Returns whether there is nothing more to learn. A process that greets the collector waits for the answer,
// which comes from this thread, so it cannot have changed its environment unnoticed.
bool StrayFinder::settle(uint32_t pid) {
    const std::optional<ProcessStatus> status = status_of(pid);
    if (tree_.is_running(pid) || !status || status->state == 'Z') return true;
    std::optional<UnrecordedProcess> process = inspect_program(pid);
    if (process && process->kind == UnrecordedProcess::Kind::kNotConnected && !networks_.reaches(pid)) {
        process->kind = UnrecordedProcess::Kind::kRefused;
        process->cause =
            "it began in another network namespace, and its launcher bypasses libc's exec or is not recorded "
            "itself. Start memreel inside that namespace";
    }
    if (process) tree_.report(*process, status->parent);
    return process.has_value();
}

}  // namespace memreel::collector
