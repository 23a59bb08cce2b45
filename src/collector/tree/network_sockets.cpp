#include "collector/tree/network_sockets.hpp"

#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "collector/attach/container.hpp"
#include "collector/proc.hpp"
#include "collector/rings/shared_file.hpp"

namespace memreel::collector {
namespace {

// A program that has made one sandbox is likely to make more, and each waits for its socket.
constexpr auto kUsualNetworkPeriod = std::chrono::milliseconds(50);
constexpr auto kBusyNetworkPeriod = std::chrono::milliseconds(2);
constexpr auto kBusyNetworkTime = std::chrono::seconds(5);
constexpr auto kNetworkSweepPeriod = std::chrono::seconds(1);

// Such as "net:[4026531840]". Empty if the thread is gone, or is closed to the collector.
std::string network_of(uint32_t thread) {
    std::error_code ignored;
    return std::filesystem::read_symlink(fmt::format("/proc/{}/ns/net", thread), ignored);
}

}  // namespace

NetworkSockets::NetworkSockets(const SessionSocket& first, uint32_t home, ring::NetworkMailbox& mailbox,
                               std::function<std::vector<uint32_t>()> ancestors,
                               std::function<void(int)> watch)
    : first_(first),
      home_(network_of(home)),
      mailbox_(mailbox),
      ancestors_(std::move(ancestors)),
      watch_(std::move(watch)) {
    home_.copy(mailbox.home.data(), mailbox.home.size() - 1);
    mailbox.is_open = true;
}

void NetworkSockets::serve() {
    const auto now = std::chrono::steady_clock::now();
    if (const uint32_t asked = mailbox_.asked; asked != served_ && mailbox_.is_open) {
        open_missing();
        mailbox_.served = served_ = asked;
        wake_futex(&mailbox_.served, INT32_MAX);
        quiet_from_ = now + kBusyNetworkTime;
    }
    if (!sockets_.empty() && now >= next_sweep_) sweep();
}

std::chrono::milliseconds NetworkSockets::period() const {
    return std::chrono::steady_clock::now() < quiet_from_ ? kBusyNetworkPeriod : kUsualNetworkPeriod;
}

bool NetworkSockets::reaches(uint32_t pid) const {
    const std::string network = network_of(pid);
    return network.empty() || network == home_ || sockets_.contains(network);
}

void NetworkSockets::close_all() {
    mailbox_.is_open = false;
    wake_futex(&mailbox_.served, INT32_MAX);
    sockets_.clear();
}

std::multimap<std::string, uint32_t> NetworkSockets::inhabitants() const {
    std::multimap<std::string, uint32_t> found;
    std::set<uint32_t> seen;
    for (std::vector<uint32_t> left = ancestors_(); !left.empty();) {
        const uint32_t pid = left.back();
        left.pop_back();
        if (!seen.insert(pid).second) continue;
        for (const uint32_t thread : threads_of(pid)) {
            if (std::string network = network_of(thread); !network.empty() && network != home_)
                found.emplace(std::move(network), thread);
            for (const std::string& child : children_of_thread(thread)) left.push_back(std::stoul(child));
        }
    }
    return found;
}

void NetworkSockets::open_missing() {
    for (const auto& [network, thread] : inhabitants()) {
        if (const auto known = sockets_.find(network); known != sockets_.end()) {
            known->second.is_deserted = false;
            continue;
        }
        try {
            SessionSocket socket(first_, socket_in_network_of(thread));
            watch_(socket.descriptor());
            sockets_.emplace(network, Socket{std::move(socket)});
        } catch (const Error&) {
            // The thread may have ended, and another will do. Otherwise the process finds no socket, and its
            // trace or its parent's says so.
            continue;
        }
    }
}

// It takes two looks, as one can miss a process that is just being given to another parent.
void NetworkSockets::sweep() {
    const std::multimap<std::string, uint32_t> found = inhabitants();
    const auto now = std::chrono::steady_clock::now();
    next_sweep_ = now + kNetworkSweepPeriod;
    for (auto entry = sockets_.begin(); entry != sockets_.end();) {
        const bool is_deserted = !found.contains(entry->first);
        if (std::exchange(entry->second.is_deserted, is_deserted) && is_deserted) {
            entry = sockets_.erase(entry);
            continue;
        }
        if (is_deserted) next_sweep_ = now + period();
        ++entry;
    }
}

}  // namespace memreel::collector
