#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <vector>

#include "collector/launch/handshake.hpp"

namespace memreel::collector {

// The session's sockets in the network namespaces that the program's processes enter. ring::NetworkMailbox
// has the protocol. A socket keeps its namespace and the devices in it alive, so it is closed soon after the
// last of those processes has left.
class NetworkSockets {
public:
    // `first` is in the namespace of the process `home`. `ancestors` gives the processes whose descendants
    // count, and `watch` is told of each new socket.
    NetworkSockets(const SessionSocket& first, uint32_t home, ring::NetworkMailbox& mailbox,
                   std::function<std::vector<uint32_t>()> ancestors, std::function<void(int socket)> watch);
    NetworkSockets(const NetworkSockets&) = delete;
    NetworkSockets& operator=(const NetworkSockets&) = delete;
    ~NetworkSockets() { close_all(); }

    // Answers those who have asked, and closes what is no longer needed. Call it at least once a period().
    void serve();
    std::chrono::milliseconds period() const;
    void note_ended_process() {
        next_sweep_ = std::min(next_sweep_, std::chrono::steady_clock::now() + period());
    }
    // Whether the process is in a namespace that has a socket.
    bool reaches(uint32_t pid) const;
    // From now on no one gets an answer.
    void close_all();

private:
    struct Socket {
        SessionSocket socket;
        bool is_deserted = false;  // at the last look
    };

    // A thread in each, by the namespace's name.
    std::multimap<std::string, uint32_t> inhabitants() const;
    void open_missing();
    void sweep();

    const SessionSocket& first_;
    std::string home_;
    ring::NetworkMailbox& mailbox_;
    std::function<std::vector<uint32_t>()> ancestors_;
    std::function<void(int)> watch_;
    std::map<std::string, Socket> sockets_;
    uint32_t served_ = 0;
    std::chrono::steady_clock::time_point quiet_from_;
    std::chrono::steady_clock::time_point next_sweep_;
};

}  // namespace memreel::collector
