#include "collector/launch/service_manager.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "base/error.hpp"
#include "collector/proc.hpp"

namespace memreel::collector {
namespace {

constexpr char kNotifyVariable[] = "NOTIFY_SOCKET";
constexpr size_t kSocketPathOffset = offsetof(sockaddr_un, sun_path);
constexpr size_t kMaxPassedDescriptors = 253;  // as in the kernel

bool variable_is(const char* name, pid_t pid) {
    const char* value = std::getenv(name);
    return value != nullptr && value == std::to_string(pid);
}

bool descends_from_collector(uint32_t pid) {
    while (pid > 1 && pid != static_cast<uint32_t>(getpid())) pid = parent_of(pid);
    return pid == static_cast<uint32_t>(getpid());
}

}  // namespace

void take_over_service_variables(pid_t collector) {
    // This one names the process by the inode of its pidfd, which is not reused as pids are.
    if (struct stat status{}; variable_is("LISTEN_PID", collector) &&
                              std::getenv("LISTEN_PIDFDID") != nullptr &&
                              fstat(open_pidfd(getpid()).get(), &status) == 0) {
        setenv("LISTEN_PIDFDID", std::to_string(status.st_ino).c_str(), 1);
    }
    for (const char* name : {"LISTEN_PID", "WATCHDOG_PID", "SYSTEMD_EXEC_PID"}) {
        if (variable_is(name, collector)) setenv(name, std::to_string(getpid()).c_str(), 1);
    }
}

NotifyRelay::NotifyRelay() {
    const char* variable = std::getenv(kNotifyVariable);
    const std::string_view manager = variable != nullptr ? variable : "";
    // Any other kind of address leads out of the machine, where pids mean nothing.
    if ((!manager.starts_with('/') && !manager.starts_with('@')) ||
        manager.size() >= sizeof manager_.sun_path)
        return;
    manager_size_ = kSocketPathOffset + manager.copy(manager_.sun_path, manager.size());
    if (manager.starts_with('@')) manager_.sun_path[0] = '\0';

    socket_ = Descriptor(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    const int on = 1;
    const timeval timeout{.tv_sec = 1};
    // Bound to no name, the socket gets an abstract one from the kernel.
    sockaddr_un own{.sun_family = AF_UNIX};
    socklen_t size = sizeof own;
    if (setsockopt(socket_.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0 ||
        setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0 ||
        bind(socket_.get(), reinterpret_cast<sockaddr*>(&own), kSocketPathOffset) != 0 ||
        getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&own), &size) != 0) {
        throw errno_error("cannot create a socket for {}", kNotifyVariable);
    }
    address_.assign(own.sun_path, size - kSocketPathOffset);
    address_[0] = '@';
}

std::map<std::string, std::string> NotifyRelay::variables() const {
    if (!socket_) return {};
    return {{kNotifyVariable, address_}};
}

void NotifyRelay::forward(pid_t program) const {
    while (socket_) {
        std::array<char, 8192> text;
        alignas(cmsghdr)
            std::array<char, CMSG_SPACE(sizeof(ucred)) + CMSG_SPACE(kMaxPassedDescriptors * sizeof(int))>
                control;
        iovec data{text.data(), text.size()};
        msghdr message{.msg_iov = &data,
                       .msg_iovlen = 1,
                       .msg_control = control.data(),
                       .msg_controllen = control.size()};
        const ssize_t size = recvmsg(socket_.get(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
        if (size < 0) return;

        void* credentials = nullptr;
        std::vector<Descriptor> passed;
        for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr;
             header = CMSG_NXTHDR(&message, header)) {
            if (header->cmsg_type == SCM_CREDENTIALS) credentials = CMSG_DATA(header);
            if (header->cmsg_type != SCM_RIGHTS) continue;
            std::vector<int> numbers((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
            std::memcpy(numbers.data(), CMSG_DATA(header), numbers.size() * sizeof(int));
            for (const int number : numbers) passed.emplace_back(number);
        }
        ucred sender{};
        if (credentials == nullptr) continue;
        std::memcpy(&sender, credentials, sizeof sender);
        // Anyone can write to an abstract socket.
        if (sender.pid != program && !descends_from_collector(sender.pid)) continue;

        sockaddr_un manager = manager_;
        data.iov_len = size;
        message.msg_name = &manager;
        message.msg_namelen = manager_size_;
        // A child's message keeps its own pid where the kernel allows that, which is for root.
        if (sender.pid != program && sendmsg(socket_.get(), &message, MSG_NOSIGNAL) >= 0) continue;
        sender = {getpid(), getuid(), getgid()};
        std::memcpy(credentials, &sender, sizeof sender);
        sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
    }
}

}  // namespace memreel::collector
