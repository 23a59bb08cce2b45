#include "collector/tree/process_tree.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.hpp"
#include "collector/proc.hpp"

namespace memreel::collector {

std::optional<int> ProcessTree::add(const Greeting& greeting, Descriptor connection) {
    Image::Origin origin{ancestors_.size() + 1, greeting, std::move(connection), parent_of(greeting.pid)};
    const uint64_t forked_from = greeting.hello.forked_from;
    origin.start = ancestors_.empty() ? StartKind::kLaunch
                   : forked_from != 0 ? StartKind::kFork
                                      : StartKind::kExec;

    Running process;
    auto before_exec = running_.extract(greeting.pid);
    if (before_exec) {
        process.pidfd = std::move(before_exec.mapped().pidfd);
        origin.ancestor = before_exec.mapped().image->as_ancestor();
    } else {
        process.pidfd = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, greeting.pid, 0)));
        if (!process.pidfd && errno == ESRCH) return std::nullopt;
        if (!process.pidfd) throw errno_error("cannot watch it (Linux 5.3 or later is needed)");
        const auto parent = running_.find(origin.parent_pid);
        if (forked_from != 0 && forked_from <= ancestors_.size()) {
            origin.ancestor = ancestors_[forked_from - 1];
        } else if (parent != running_.end()) {
            origin.ancestor = parent->second.image->as_ancestor();
        }
    }
    context_.images = origin.id;
    if (origin.ancestor != nullptr) ++origin.ancestor->children;
    if (before_exec) retire(std::move(before_exec.mapped().image), EndKind::kExec, 0);
    process.image = std::make_unique<Image>(context_, std::move(origin));
    ancestors_.push_back(process.image->as_ancestor());
    const int pidfd = (running_[greeting.pid] = std::move(process)).pidfd.get();
    return before_exec ? std::nullopt : std::optional(pidfd);
}

void ProcessTree::process_ended(uint32_t pid, std::optional<int> status) {
    auto process = running_.extract(pid);
    if (!process) return;
    std::unique_ptr<Image>& image = process.mapped().image;
    if (!status) return retire(std::move(image), EndKind::kUnknown, 0);
    if (WIFSIGNALED(*status)) return retire(std::move(image), EndKind::kSignal, WTERMSIG(*status));
    retire(std::move(image), EndKind::kExit, WEXITSTATUS(*status));
}

void ProcessTree::retire(std::unique_ptr<Image> image, EndKind kind, uint32_t status) {
    image->end(kind, status);
    finishing_.remove_if([&](const std::unique_ptr<Image>& earlier) {
        if (!earlier->finished()) return false;
        keep_result(*earlier);
        return true;
    });
    finishing_.push_back(std::move(image));
}

void ProcessTree::keep_result(Image& image) {
    if (std::optional<RecordedTrace> trace = image.result()) traces_.push_back(std::move(*trace));
}

void ProcessTree::mark(const std::string& name) {
    for (auto& [pid, process] : running_) process.image->mark(name);
}

std::vector<uint32_t> ProcessTree::running() const {
    std::vector<uint32_t> pids;
    pids.reserve(running_.size());
    for (const auto& [pid, process] : running_) pids.push_back(pid);
    return pids;
}

std::vector<RecordedTrace> ProcessTree::finish() {
    for (auto& [pid, process] : running_) retire(std::move(process.image), EndKind::kStopped, 0);
    running_.clear();
    for (const std::unique_ptr<Image>& image : std::exchange(finishing_, {})) keep_result(*image);
    return std::move(traces_);
}

}  // namespace memreel::collector
