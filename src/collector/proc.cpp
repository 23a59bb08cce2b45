#include "collector/proc.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

namespace memreel::collector {

Descriptor open_proc(uint32_t pid, std::string_view name) {
    return Descriptor(open(fmt::format("/proc/{}/{}", pid, name).c_str(), O_RDONLY | O_CLOEXEC));
}

std::string read_all(const Descriptor& file) {
    std::string text;
    std::array<char, 16384> buffer;
    for (ssize_t size = 0; (size = pread(file.get(), buffer.data(), buffer.size(), std::ssize(text))) > 0;)
        text.append(buffer.data(), size);
    return text;
}

std::vector<std::string> command_of(uint32_t pid) {
    std::string words = read_all(open_proc(pid, "cmdline"));
    if (words.empty()) return {};
    if (words.back() == '\0') words.pop_back();
    return absl::StrSplit(words, absl::ByChar('\0'));
}

std::vector<std::string> title_of(uint32_t pid) {
    std::vector<std::string> words = command_of(pid);
    for (; !words.empty(); words.pop_back()) {
        absl::StripTrailingAsciiWhitespace(&words.back());
        if (!words.back().empty()) break;
    }
    return words;
}

std::string executable_of(uint32_t pid) {
    std::error_code ignored;
    const std::string path =
        std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), ignored).string();
    return std::string(absl::StripSuffix(path, " (deleted)"));
}

std::optional<ProcessStatus> status_of(uint32_t pid) {
    // PID (NAME) STATE PARENT ..., where only the name can hold a bracket.
    const std::string line = read_all(open_proc(pid, "stat"));
    const size_t name_end = line.rfind(") ");
    if (name_end == std::string::npos) return std::nullopt;
    const std::vector<absl::string_view> words = absl::StrSplit(&line[name_end + 2], ' ');
    // As proc(5) numbers the fields.
    const auto field = [&](size_t number) {
        return number - 3 < words.size() ? std::strtoull(words[number - 3].data(), nullptr, 10) : 0;
    };
    constexpr uint64_t kForkedWithoutExec = 0x40;
    return ProcessStatus{.state = line[name_end + 2],
                         .parent = static_cast<uint32_t>(field(4)),
                         .has_run_program = (field(9) & kForkedWithoutExec) == 0,
                         .child_faults = field(11),
                         .code_start = field(26),
                         .stack_start = field(28),
                         .start_since_boot = field(22)};
}

uint32_t parent_of(uint32_t pid) { return status_of(pid).value_or(ProcessStatus{}).parent; }

std::vector<uint32_t> threads_of(uint32_t pid) {
    std::vector<uint32_t> ids;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/task", pid), error);
         !error && entry != end(entry); entry.increment(error)) {
        ids.push_back(std::stoul(entry->path().filename()));
    }
    return ids;
}

std::vector<std::string> children_of_thread(uint32_t thread) {
    return absl::StrSplit(read_all(open_proc(thread, fmt::format("task/{}/children", thread))), ' ',
                          absl::SkipEmpty());
}

std::string status_field(uint32_t thread, std::string_view name) {
    const std::string status = read_all(open_proc(thread, "status"));
    const size_t found = status.find(fmt::format("\n{}:\t", name));
    if (found == std::string::npos) return {};
    const size_t begin = found + name.size() + 3;
    return status.substr(begin, status.find('\n', begin) - begin);
}

Descriptor open_pidfd(uint32_t pid) { return Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

Descriptor duplicate(const Descriptor& file) { return Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, 0)); }

}  // namespace memreel::collector
