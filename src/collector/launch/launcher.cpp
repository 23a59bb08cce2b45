#include "collector/launch/launcher.hpp"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "collector/launch/service_manager.hpp"

namespace memreel::collector {

std::string find_program(const std::string& name) {
    const char* folders = std::getenv("PATH");
    if (name.find('/') != std::string::npos || folders == nullptr) return name;
    for (const absl::string_view folder : absl::StrSplit(folders, ':')) {
        std::string path = (std::filesystem::path(std::string(folder)) / name).string();
        std::error_code ignored;
        if (access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored)) return path;
    }
    return name;
}

Launched launch(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables,
                const Signals& signals) {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) throw errno_error("cannot create a pipe");
    const Descriptor reading(ends[0]);
    Descriptor writing(ends[1]);
    const pid_t collector = getpid();
    Launched launched{fork()};
    if (launched.pid < 0) throw errno_error("cannot start a process");
    if (launched.pid == 0) {
        for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
        take_over_service_variables(collector);
        signals.restore();
        execvp(arguments[0], arguments.data());
        _exit(write(writing.get(), &errno, sizeof errno) > 0 ? 1 : 2);
    }
    writing = {};
    if (read(reading.get(), &launched.error, sizeof launched.error) > 0) waitpid(launched.pid, nullptr, 0);
    return launched;
}

InheritedDescriptors::InheritedDescriptors() {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
        const int number = std::stoi(entry.path().filename().string());
        if (number > STDERR_FILENO && (fcntl(number, F_GETFD) & FD_CLOEXEC) == 0) numbers_.push_back(number);
    }
    for (int number = 0; number <= STDERR_FILENO; ++number) {
        if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
    }
}

void InheritedDescriptors::close() const {
    for (const int number : numbers_) ::close(number);
    const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
    dup2(nothing.get(), STDIN_FILENO);
    dup2(nothing.get(), STDOUT_FILENO);
}

}  // namespace memreel::collector
