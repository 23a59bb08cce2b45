#include "collector/code/perf_map.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

#include "collector/proc.hpp"
#include "ring/record.hpp"

namespace memreel::collector {
namespace {

// The last number on the line `NSpid:` is the id in the process's own namespace.
uint32_t inner_pid_of(uint32_t pid) {
    const std::string status = read_all(open_proc(pid, "status"));
    const size_t line = status.find("\nNSpid:");
    if (line == std::string::npos) return pid;
    const size_t last = status.rfind('\t', status.find('\n', line + 1));
    return static_cast<uint32_t>(std::strtoul(&status[last + 1], nullptr, 10));
}

// It may be long before the recording began.
time_t start_time_of(uint32_t pid) {
    const time_t now = std::time(nullptr);
    const std::optional<ProcessStatus> status = status_of(pid);
    timespec since_boot{};
    if (!status || clock_gettime(CLOCK_BOOTTIME, &since_boot) != 0) return now;
    return now - since_boot.tv_sec + static_cast<time_t>(status->start_since_boot) / sysconf(_SC_CLK_TCK) - 1;
}

// The descriptor keeps the folder readable when the container has gone.
Descriptor open_private_tmp(uint32_t pid) {
    Descriptor folder(
        ::open(fmt::format("/proc/{}/root/tmp", pid).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    struct stat theirs {};
    struct stat ours {};
    const bool is_shared = fstat(folder.get(), &theirs) == 0 && stat("/tmp", &ours) == 0 &&
                           theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
    return is_shared ? Descriptor() : std::move(folder);
}

}  // namespace

void PerfMap::append(std::string_view text) {
    while (!text.empty()) {
        const size_t end = std::min(text.find('\n'), text.size());
        partial_line_ += text.substr(0, std::min(end, ring::kMaxTextBytes - partial_line_.size()));
        if (end == text.size()) return;
        add_line(std::exchange(partial_line_, {}));
        text.remove_prefix(end + 1);
    }
}

void PerfMap::add_line(std::string_view line) {
    const std::vector<absl::string_view> fields =
        absl::StrSplit(absl::StripAsciiWhitespace({line.data(), line.size()}), absl::MaxSplits(' ', 2));
    uint64_t start = 0;
    uint64_t size = 0;
    if (fields.size() == 3 && absl::SimpleHexAtoi(fields[0], &start) &&
        absl::SimpleHexAtoi(fields[1], &size)) {
        names_.assign(Range::sized(start, size), std::string(fields[2]));
    }
}

const std::string* PerfMap::name_at(uint64_t address) const {
    const auto* entry = names_.containing(address);
    return entry != nullptr ? &entry->value : nullptr;
}

PerfMapFile::PerfMapFile(uint32_t pid)
    : inner_pid_(inner_pid_of(pid)), started_(start_time_of(pid)), own_folder_(open_private_tmp(pid)) {}

void PerfMapFile::open() {
    const std::string path = fmt::format("{}perf-{}.map", own_folder_ ? "" : "/tmp/", inner_pid_);
    Descriptor file(::openat(own_folder_ ? own_folder_.get() : AT_FDCWD, path.c_str(),
                             O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    struct stat status {};
    // Anyone can write to /tmp, and the file of an earlier process with this pid may still be there.
    if (fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) && status.st_mtime >= started_ - 1 &&
        (status.st_uid == geteuid() || geteuid() == 0)) {
        file_ = std::move(file);
        // A line may have been left unfinished by an earlier reading.
        map_.append("\n");
    }
}

const std::string* PerfMapFile::name_at(uint64_t address) {
    if (!file_) open();
    std::array<char, 16384> buffer;
    for (ssize_t size = 0; file_ && (size = read(file_.get(), buffer.data(), buffer.size())) > 0;) {
        map_.append({buffer.data(), static_cast<size_t>(size)});
    }
    return map_.name_at(address);
}

}  // namespace memreel::collector
