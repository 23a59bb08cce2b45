#include "collector/tree/process_tree.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "collector/image/image.hpp"
#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

// For binaries, the files of /proc, and connections that are being answered.
constexpr size_t kReservedDescriptors = 192;
constexpr size_t kMaxImagesWithProcOpen = 32;

}  // namespace

ProcessTree::ProcessTree(RecordingContext& context, std::optional<std::string> unrecordable_program)
    : context_(context),
      unrecordable_program_(std::move(unrecordable_program)),
      max_descriptors_(getdtablesize()) {}

std::optional<int> ProcessTree::add(const Greeting& greeting, int connection) {
    const uint32_t parent_pid = parent_of(greeting.pid);
    auto before_exec = running_.extract(greeting.pid);
    Running process = before_exec ? std::move(before_exec.mapped()) : Running{};
    try {
        if (!before_exec) {
            note_child_of(parent_pid);
            process.pidfd = watch(greeting.pid);
            if (!process.pidfd) return std::nullopt;
        }
        start_image(process, greeting, parent_pid, connection);
    } catch (const std::exception& error) {
        const std::string program = executable_of(greeting.pid);
        report({UnrecordedProcess::Kind::kRefused, program.empty() ? "A process" : program, error.what()},
               parent_pid);
        return std::nullopt;
    }
    const int pidfd = (running_[greeting.pid] = std::move(process)).pidfd.get();
    return before_exec ? std::nullopt : std::optional(pidfd);
}

// Invalid if the process is gone.
Descriptor ProcessTree::watch(uint32_t pid) const {
    const size_t reserved = std::min(kReservedDescriptors, max_descriptors_ / 2);
    if (running_.size() + context_.pool.size() + 2 + reserved > max_descriptors_) {
        throw Error(
            "memreel's limit of {} open files allows no more processes at once; raise it with ulimit -n",
            max_descriptors_);
    }
    Descriptor pidfd = open_pidfd(pid);
    if (pidfd || errno == ESRCH) return pidfd;
    throw errno_error("cannot watch it{}", errno == ENOSYS ? " (Linux 5.3 or later is needed)" : "");
}

// If the process has an image already, the new one replaces it by exec.
void ProcessTree::start_image(Running& process, const Greeting& greeting, uint32_t parent_pid,
                              int connection) {
    const uint64_t forked_from = greeting.hello.forked_from;
    const bool is_exec = process.image != nullptr;
    Lineage* parent = is_exec ? process.lineage : lineage_of(parent_pid);
    if (!is_exec && forked_from != 0 && forked_from <= lineages_.size()) parent = &lineages_[forked_from - 1];
    const Image::Origin origin{
        .greeting = greeting,
        .parent_pid = parent_pid,
        .start = lineages_.empty()  ? StartKind::kLaunch
                 : forked_from != 0 ? StartKind::kFork
                                    : StartKind::kExec,
        .keeps_proc_open = context_.pool.size() <= std::min(kMaxImagesWithProcOpen, max_descriptors_ / 64)};

    // The counts rise before the old image ends, so that its trace tells of its successor.
    Lineage& lineage = lineages_.emplace_back(context_.pool, ++context_.images, parent, is_exec);
    if (parent != nullptr) ++parent->child_images;
    if (origin.start == StartKind::kLaunch && unrecordable_program_)
        lineage.report({UnrecordedProcess::Kind::kNotConnected, *unrecordable_program_});
    if (is_exec) process.image->end(EndKind::kExec);
    try {
        process.image = std::make_shared<Image>(context_, lineage, origin, connection);
        process.lineage = &lineage;
        context_.pool.add(lineage.image(), process.image);
        if (origin.start == StartKind::kLaunch && context_.options.attach_pid) {
            // The children that it has had before say nothing of how it starts them now.
            lineage.note_child();
            first_image_.set_value(process.image);
        }
    } catch (const std::exception&) {
        process.image.reset();
        lineages_.pop_back();
        --context_.images;
        if (parent != nullptr) --parent->child_images;
        throw;
    }
}

Lineage* ProcessTree::lineage_of(uint32_t pid) const {
    const auto found = running_.find(pid);
    return found != running_.end() ? found->second.lineage : nullptr;
}

uint64_t ProcessTree::child_faults_of(uint32_t pid) const {
    const Lineage* lineage = lineage_of(pid);
    if (lineage == nullptr || lineage->process_has_had_child()) return 0;
    return status_of(pid).value_or(ProcessStatus{}).child_faults;
}

void ProcessTree::process_ended(uint32_t pid, std::optional<int> status, uint64_t child_faults) {
    const auto process = running_.extract(pid);
    if (!process) return;
    Image& image = *process.mapped().image;
    if (!status) return image.end(EndKind::kUnknown, 0, child_faults);
    if (WIFSIGNALED(*status)) return image.end(EndKind::kSignal, WTERMSIG(*status), child_faults);
    image.end(EndKind::kExit, WEXITSTATUS(*status), child_faults);
}

void ProcessTree::mark(const std::string& name) {
    for (auto& [pid, process] : running_) process.image->mark(name);
}

void ProcessTree::post(const std::shared_ptr<PendingRequest>& request) {
    const uint64_t only = request->request().image;
    for (auto& [pid, process] : running_) {
        if (only == 0 || only == process.lineage->image()) process.image->post(request);
    }
}

void ProcessTree::note_child_of(uint32_t pid) {
    if (Lineage* lineage = lineage_of(pid)) lineage->note_child();
}

void ProcessTree::report(const UnrecordedProcess& process, uint32_t parent_pid) {
    Lineage* relative = lineage_of(parent_pid);
    if (relative == nullptr && !running_.empty()) {
        const auto age = [](const auto& entry) { return entry.second.lineage->image(); };
        relative = std::ranges::min_element(running_, {}, age)->second.lineage;
    }
    context_.report(process, relative);
}

std::vector<uint32_t> ProcessTree::running() const {
    std::vector<uint32_t> pids;
    pids.reserve(running_.size());
    for (const auto& [pid, process] : running_) pids.push_back(pid);
    return pids;
}

std::vector<ProcessTree::RunningImage> ProcessTree::running_images() const {
    std::vector<RunningImage> images;
    images.reserve(running_.size());
    for (const auto& [pid, process] : running_) images.push_back({pid, process.image});
    std::ranges::sort(images, {}, [&](const RunningImage& entry) { return lineage_of(entry.pid)->image(); });
    return images;
}

void ProcessTree::finish() {
    for (auto& [pid, process] : std::exchange(running_, {})) process.image->end(EndKind::kStopped);
    context_.pool.wait_until_empty();
}

}  // namespace memreel::collector
