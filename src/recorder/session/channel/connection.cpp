#include "recorder/session/channel/connection.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "recorder/session/environment.hpp"
#include "recorder/system.hpp"

namespace memreel::recorder {
namespace {

long receive_descriptor(long socket) {
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    msghdr message{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    long result = -EINTR;
    while (result == -EINTR) result = system_call(SYS_recvmsg, socket, &message, MSG_CMSG_CLOEXEC);
    const cmsghdr* header = CMSG_FIRSTHDR(&message);
    if (result != 1 || header == nullptr || header->cmsg_type != SCM_RIGHTS) return -1;
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
    return descriptor;
}

long open_socket() { return system_call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0); }

long dial(long socket) {
    sockaddr_un name{.sun_family = AF_UNIX};
    std::ranges::copy(SessionAddress::get().socket, name.sun_path + 1);
    // A collector that is stopped must not keep the program from starting.
    const timeval patience{.tv_sec = 5};
    system_call(SYS_setsockopt, socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    system_call(SYS_setsockopt, socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    return system_call(SYS_connect, socket, &name,
                       offsetof(sockaddr_un, sun_path) + 1 + ring::kSocketNameBytes);
}

// Maps the first page of the next memfd, in place of `page` if there is one.
template <class Page>
bool receive_page(long socket, Page*& page) {
    const long memory = receive_descriptor(socket);
    if (memory < 0) return false;
    void* mapped = mapped_or_null(system_call(SYS_mmap, page, ring::page_bytes(), PROT_READ | PROT_WRITE,
                                              MAP_SHARED | (page != nullptr ? MAP_FIXED : 0), memory, 0));
    system_call(SYS_close, memory);
    if (mapped != nullptr) page = static_cast<Page*>(mapped);
    return mapped != nullptr;
}

}  // namespace

bool collector_is_unreachable() {
    const long socket = open_socket();
    // Exec may yet free a descriptor.
    if (socket < 0) return socket != -EMFILE;
    const long result = dial(socket);
    system_call(SYS_close, socket);
    return result != 0 && result != -EINTR;
}

bool connect_to_collector(ring::Hello hello, SharedPages& pages) {
    std::ranges::copy(SessionAddress::get().secret, hello.secret.data());
    const long socket = open_socket();
    if (socket < 0) return false;
    const bool connected =
        dial(socket) == 0 &&
        system_call(SYS_sendto, socket, &hello, sizeof hello, MSG_NOSIGNAL, nullptr, 0) == sizeof hello &&
        receive_page(socket, pages.bell) && receive_page(socket, pages.control);
    system_call(SYS_close, socket);
    return connected;
}

}  // namespace memreel::recorder
