#include "collector/proc.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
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

uint32_t parent_of(uint32_t pid) {
    // PID (NAME) STATE PARENT ..., where only the name can hold a bracket.
    const std::string line = read_all(open_proc(pid, "stat"));
    const size_t name_end = line.rfind(')');
    return name_end == std::string::npos
               ? 0
               : std::strtoul(&line[std::min(name_end + 4, line.size())], nullptr, 10);
}

}  // namespace memreel::collector
