#include "cli/top/attachment.hpp"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "base/error.hpp"
#include "cli/args/command.hpp"
#include "cli/text/format.hpp"
#include "cli/text/terminal.hpp"

namespace memreel::cli {

Attachment::Attachment(const std::string& pid, const std::optional<std::string>& output,
                       std::vector<std::string> flags)
    : is_kept_(output.has_value()) {
    if (!output) {
        folder_ = std::filesystem::temp_directory_path() / "memreel-top-XXXXXX";
        if (mkdtemp(folder_.data()) == nullptr) throw errno_error("cannot create {}", folder_);
    }
    path_ = output.value_or(folder_ + "/top.reel");
    flags.insert(flags.begin(), {"memreel", "record", "-p", pid, "-o", path_, "--no-children"});
    try {
        start(std::move(flags));
        while (unread_.find("memreel: attached to ") == std::string::npos) {
            if (!listen(-1)) throw Error("{}", take_message());
        }
    } catch (const Error&) {
        is_kept_ = false;
        close();
        throw;
    }
}

void Attachment::start(std::vector<std::string> arguments) {
    const std::string program = std::filesystem::read_symlink("/proc/self/exe");
    std::vector<char*> pointers;
    for (std::string& argument : arguments) pointers.push_back(argument.data());
    pointers.push_back(nullptr);
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw errno_error("cannot create a pipe");
    output_ = Descriptor(ends[0]);
    const Descriptor other_end(ends[1]);
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0) throw errno_error("cannot start a process");
    child_ = child;
    if (child != 0) return;

    // In a group of its own, it goes on draining the program's rings while Ctrl-Z has stopped `top`.
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(other_end.get(), STDOUT_FILENO);
    dup2(other_end.get(), STDERR_FILENO);
    if (getppid() == parent) execv(program.c_str(), pointers.data());
    _exit(kExitUnusable);
}

bool Attachment::listen(int milliseconds) {
    if (!output_) return false;
    pollfd readable{.fd = output_.get(), .events = POLLIN};
    if (poll(&readable, 1, milliseconds) != 1) return true;
    std::array<char, 4096> bytes;
    const ssize_t size = read(output_.get(), bytes.data(), bytes.size());
    if (size > 0) unread_.append(bytes.data(), size);
    if (size == 0) output_ = {};
    return size != 0;
}

std::string Attachment::take_message() {
    listen(0);
    const size_t end = unread_.rfind('\n');
    if (end == std::string::npos) return "";
    const std::string lines = unread_.substr(0, end);
    unread_.erase(0, end + 1);
    return absl::StrReplaceAll(lines, {{"memreel: ", ""}, {"\n", "; "}});
}

void Attachment::detach() {
    if (child_ == 0) return;
    kill(child_, SIGTERM);
    while (listen(-1)) {
    }
    waitpid(std::exchange(child_, 0), nullptr, 0);
}

void Attachment::close() {
    detach();
    if (is_kept_) return write_stderr(fmt::format("Next: memreel report {}\n", shell_word(path_)));
    std::error_code ignored;
    if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

}  // namespace memreel::cli
