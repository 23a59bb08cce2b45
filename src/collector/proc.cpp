#include "collector/proc.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"

namespace memreel::collector {

namespace {

std::atomic<uint64_t> shortages;
std::atomic<int> latest_shortage;

void note_if_shortage(int error) {
    if (error != EMFILE && error != ENFILE && error != ENOMEM) return;
    latest_shortage = error;
    ++shortages;
}

}  // namespace

ProcShortage::ProcShortage() : count_(shortages) {}

void ProcShortage::check() const {
    if (shortages != count_)
        throw Error("memreel cannot open its files in /proc: {}",
                    std::generic_category().message(latest_shortage));
}

Descriptor open_proc(uint32_t pid, std::string_view name) {
    Descriptor file(open(fmt::format("/proc/{}/{}", pid, name).c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) note_if_shortage(errno);
    return file;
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

std::string path_in_root_of(uint32_t pid, const std::string& path) {
    namespace fs = std::filesystem;
    constexpr int kMaxLinks = 40;  // as in the kernel
    const fs::path root = fmt::format("/proc/{}/root", pid);
    fs::path done;
    std::vector<fs::path> left;  // the next part is the last
    const auto put_first = [&](const fs::path& more) {
        if (more.is_absolute()) done.clear();
        const fs::path parts = more.relative_path();
        std::reverse_copy(parts.begin(), parts.end(), std::back_inserter(left));
    };
    put_first(path);
    for (int links = 0; !left.empty();) {
        const fs::path part = std::move(left.back());
        left.pop_back();
        std::error_code is_no_link;
        if (part == "..") {
            done = done.parent_path();
        } else if (part.empty() || part == ".") {
            continue;
        } else if (const fs::path target = fs::read_symlink(root / done / part, is_no_link); is_no_link) {
            done /= part;
        } else if (++links > kMaxLinks) {
            return {};
        } else {
            put_first(target);
        }
    }
    return root / done;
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
    note_if_shortage(error.value());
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

bool has_ended(uint32_t thread) {
    const std::string state = status_field(thread, "State");
    // memreel may only be out of descriptors.
    if (state.empty()) return access(fmt::format("/proc/{}", thread).c_str(), F_OK) != 0;
    return state[0] == 'Z' || state[0] == 'X';
}

bool is_memory_gone(const Descriptor& memory) {
    // Address 0 is an error while there is memory, and the end of the file afterwards.
    char byte = 0;
    return pread(memory.get(), &byte, 1, 0) == 0;
}

Descriptor open_pidfd(uint32_t pid) { return Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

Descriptor duplicate(const Descriptor& file) { return Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, 0)); }

}  // namespace memreel::collector
