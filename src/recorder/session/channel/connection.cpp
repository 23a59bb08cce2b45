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

// A collector that is stopped must not keep the program from starting.
constexpr int kPatienceSeconds = 5;

long open_socket() { return system_call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0); }

// Returns whether the collector has answered: see ring::NetworkMailbox.
bool ask_for_socket_here(ring::Bell& bell) {
    constexpr int kLooksPerSecond = 20;
    ring::NetworkMailbox& mailbox = bell.networks;
    const uint32_t ticket = ++mailbox.asked;
    const timespec look_again{0, 1'000'000'000 / kLooksPerSecond};
    for (int looks = 0;
         looks < kPatienceSeconds * kLooksPerSecond && mailbox.is_open && bell.collector_lives();) {
        const uint32_t served = mailbox.served;
        if (static_cast<int32_t>(served - ticket) >= 0) return true;
        const long result = system_call(SYS_futex, &mailbox.served, FUTEX_WAIT, served, &look_again);
        if (result != 0 && result != -EAGAIN && result != -EINTR) ++looks;
    }
    return false;
}

long dial(long socket, ring::Bell* bell) {
    sockaddr_un name{.sun_family = AF_UNIX};
    std::ranges::copy(SessionAddress::get().socket, name.sun_path + 1);
    const timeval patience{.tv_sec = kPatienceSeconds};
    system_call(SYS_setsockopt, socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    system_call(SYS_setsockopt, socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    const auto connect = [&] {
        return system_call(SYS_connect, socket, &name,
                           offsetof(sockaddr_un, sun_path) + 1 + ring::kSocketNameBytes);
    };
    const long result = connect();
    const bool may_be_helped = result == -ECONNREFUSED && bell != nullptr && !is_in_first_network(bell);
    return may_be_helped && ask_for_socket_here(*bell) ? connect() : result;
}

// Maps the first page of the next memfd, in place of `page` if there is one.
template <class Page>
bool receive_page(const Conversation& collector, Page*& page) {
    char byte = 0;
    const int memory = collector.receive({&byte, 1});
    if (memory < 0) return false;
    void* mapped = mapped_or_null(system_call(SYS_mmap, page, ring::page_bytes(), PROT_READ | PROT_WRITE,
                                              MAP_SHARED | (page != nullptr ? MAP_FIXED : 0), memory, 0));
    system_call(SYS_close, memory);
    if (mapped != nullptr) page = static_cast<Page*>(mapped);
    return mapped != nullptr;
}

}  // namespace

Conversation::Conversation(ring::Hello hello, std::string_view text, ring::Bell* bell)
    : socket_(open_socket()) {
    if (socket_ < 0 || dial(socket_, bell) != 0) return;
    std::ranges::copy(SessionAddress::get().secret, hello.secret.data());
    struct {
        ring::Hello hello;
        std::array<char, ring::kMaxProgramPathBytes> text;
    } message;
    message.hello = hello;
    const size_t text_size = std::min(text.size(), message.text.size());
    std::copy_n(text.data(), text_size, message.text.data());
    has_sent_ =
        system_call(SYS_sendto, socket_, &message, sizeof hello + text_size, MSG_NOSIGNAL, nullptr, 0) > 0;
}

Conversation::~Conversation() {
    if (socket_ >= 0) system_call(SYS_close, socket_);
}

int Conversation::receive(std::span<char> bytes, AtExec at_exec) const {
    iovec data{bytes.data(), bytes.size()};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    msghdr message{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    long result = has_sent_ ? -EINTR : 0;
    while (result == -EINTR)
        result =
            system_call(SYS_recvmsg, socket_, &message, at_exec == AtExec::kClose ? MSG_CMSG_CLOEXEC : 0);
    const cmsghdr* header = CMSG_FIRSTHDR(&message);
    if (result <= 0 || header == nullptr || header->cmsg_type != SCM_RIGHTS) return -1;
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
    return descriptor;
}

bool connect_to_collector(ring::Hello hello, SharedPages& pages) {
    const Conversation collector(hello, {}, pages.bell);
    return receive_page(collector, pages.bell) && receive_page(collector, pages.control);
}

bool collector_is_unreachable(ring::Bell* bell) {
    const long socket = open_socket();
    // Exec may yet free a descriptor.
    if (socket < 0) return socket != -EMFILE;
    const long result = dial(socket, bell);
    system_call(SYS_close, socket);
    return result != 0 && result != -EINTR;
}

bool is_in_first_network(const ring::Bell* bell) {
    decltype(bell->networks.home) name{};
    return bell != nullptr && read_link("/proc/thread-self/ns/net", name.data(), name.size() - 1) > 0 &&
           name == bell->networks.home;
}

}  // namespace memreel::recorder
