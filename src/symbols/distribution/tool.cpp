#include "symbols/distribution/tool.hpp"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.hpp"
#include "base/file.hpp"

namespace memreel::symbols {
namespace {

// Returns 0 if the program cannot be started.
pid_t spawn_tool(std::vector<std::string>& command, std::vector<std::string>& settings, int output) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    const absl::Cleanup destroy = [&] { posix_spawn_file_actions_destroy(&actions); };
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

    std::vector<char*> arguments;
    for (std::string& word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    std::vector<char*> variables;
    for (std::string& setting : settings) variables.push_back(setting.data());
    for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
    variables.push_back(nullptr);
    pid_t child = 0;
    const int error =
        posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), variables.data());
    return error == 0 ? child : 0;
}

// Returns whether the output came to its end.
bool read_tool_lines(int output, const std::function<void(const std::string&)>& take_line,
                     const std::function<bool()>& goes_on) {
    constexpr int kPauseMilliseconds = 100;
    std::string line;
    while (goes_on()) {
        pollfd waiting{.fd = output, .events = POLLIN};
        if (poll(&waiting, 1, kPauseMilliseconds) <= 0) continue;
        std::array<char, 4096> buffer;
        const ssize_t size = read(output, buffer.data(), buffer.size());
        if (size <= 0) return true;
        for (const char next : std::string_view(buffer.data(), size)) {
            if (next == '\n') {
                take_line(std::exchange(line, {}));
            } else {
                line += next;
            }
        }
    }
    return false;
}

}  // namespace

ToolResult run_tool(std::vector<std::string> command, std::vector<std::string> settings,
                    const std::function<void(const std::string&)>& take_line,
                    const std::function<bool()>& goes_on) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw errno_error("cannot run {}", command.front());
    const Descriptor output(ends[0]);
    const pid_t child = spawn_tool(command, settings, Descriptor(ends[1]).get());
    if (child == 0) return ToolResult::kMissing;
    const bool has_ended = read_tool_lines(output.get(), take_line, goes_on);
    if (!has_ended) kill(child, SIGKILL);
    // If the caller ignores SIGCHLD there is no status to be had, and the output must tell.
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return !has_ended ? ToolResult::kAbandoned : status == 0 ? ToolResult::kSucceeded : ToolResult::kFailed;
}

}  // namespace memreel::symbols
