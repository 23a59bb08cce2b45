#include "collector/attach/container.hpp"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <random>

#include "base/error.hpp"
#include "collector/launch/handshake.hpp"
#include "collector/launch/preload.hpp"
#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

std::string in_root_of(uint32_t pid, const std::string& path) {
    return fmt::format("/proc/{}/root{}", pid, path);
}

bool is_one_file(const std::string& first, const std::string& second) {
    std::error_code ignored;
    return std::filesystem::equivalent(first, second, ignored);
}

// Groups are left out, so this may say no where the kernel would say yes.
bool is_readable_by(uint32_t pid, const std::filesystem::path& path) {
    const auto user = static_cast<uid_t>(std::strtoul(status_field(pid, "Uid").c_str(), nullptr, 10));
    for (std::filesystem::path part = path; part.has_relative_path(); part = part.parent_path()) {
        struct stat status {};
        const mode_t needed = part == path ? S_IROTH : S_IXOTH;
        if (stat(in_root_of(pid, part).c_str(), &status) != 0 ||
            (user != 0 && status.st_uid != user && (status.st_mode & needed) == 0))
            return false;
    }
    return true;
}

}  // namespace

Descriptor socket_in_network_of(uint32_t pid) {
    Descriptor made = SessionSocket::unbound();
    const Descriptor network = open_proc(pid, "ns/net");
    struct stat theirs {};
    struct stat ours {};
    if (!made || fstat(network.get(), &theirs) != 0 || stat("/proc/self/ns/net", &ours) != 0 ||
        theirs.st_ino == ours.st_ino) {
        return made;
    }
    // Only a process with one thread can enter a user namespace, which a rootless container requires. This
    // child shares the descriptors, and puts its socket in place of the one above.
    const Descriptor user(ioctl(network.get(), NS_GET_USERNS));
    const auto child = static_cast<pid_t>(syscall(SYS_clone, CLONE_FILES, nullptr, nullptr, nullptr, 0));
    if (child == 0) {
        const auto enter = [&] { return setns(network.get(), CLONE_NEWNET) == 0; };
        const bool is_inside = enter() || (setns(user.get(), CLONE_NEWUSER) == 0 && enter());
        const bool is_made = is_inside && dup3(SessionSocket::unbound().get(), made.get(), O_CLOEXEC) >= 0;
        _exit(is_made ? 0 : 1);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, __WCLONE) != child || status != 0) {
        throw Error(
            "it is in another network namespace, which memreel has no permission to enter; run memreel as "
            "root on the host, or in the same container or pod");
    }
    return made;
}

bool has_proc_mounted(uint32_t pid) {
    struct stat status {};
    return lstat(in_root_of(pid, "/proc/thread-self").c_str(), &status) == 0;
}

ReachableRecorder::ReachableRecorder(uint32_t pid, const std::string& installed, const RecorderFile& file)
    : path_(installed) {
    if (has_proc_mounted(pid) ||
        (is_one_file(installed, in_root_of(pid, installed)) && is_readable_by(pid, installed)))
        return;
    // A link could lead out of the container.
    Descriptor folder(open(in_root_of(pid, "/tmp").c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct statvfs mount {};
    if (fstatvfs(folder.get(), &mount) != 0 || (mount.f_flag & ST_NOEXEC) != 0) return;
    std::random_device random;
    name_ = fmt::format("{:08x}{:08x}-{}", random(), random(), kRecorderName);
    const Descriptor copy(openat(folder.get(), name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!copy) return;
    folder_ = std::move(folder);
    if (write(copy.get(), file.contents.data(), file.contents.size()) == std::ssize(file.contents) &&
        fchmod(copy.get(), 0644) == 0) {
        path_ = "/tmp/" + name_;
    }
}

ReachableRecorder::~ReachableRecorder() {
    if (folder_) unlinkat(folder_.get(), name_.c_str(), 0);
}

}  // namespace memreel::collector
