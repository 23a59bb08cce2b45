#pragma once

#include <deque>
#include <map>

#include "net/connection.hpp"
#include "net/socket.hpp"

namespace memreel::net {

struct ListenOptions {
    std::string folder = ".";
    std::string address = "127.0.0.1";
    uint16_t port = kDefaultPort;  // 0 takes any free one
    // As many connections again are kept open without being recorded. Further ones are closed.
    uint64_t max_clients = 256;
    uint64_t max_client_bytes = uint64_t{2} << 30;
};

// Records MemTrace and memreel clients, one trace each. One thread calls run(), and any may call the rest.
class Listener {
public:
    // Clients can connect from here on. An Error if the address or the folder cannot be used.
    explicit Listener(const ListenOptions& options);

    const SocketAddress& address() const { return address_; }

    // Returns after stop(), when every trace is finished.
    void run();
    void stop();

    // The running ones and the last thousand others, by id.
    std::vector<Recording> recordings() const;
    // Both are false if no such recording runs, and take effect within a moment. A mark has the time of
    // the latest event. Marking the recording of a memreel client is an Error.
    bool add_mark(uint64_t id, std::string name);
    bool stop_recording(uint64_t id);

private:
    bool accept_one();
    void forget_closed();
    void remember(Recording recording);

    Descriptor socket_;
    SocketAddress address_;
    ListenerState shared_;
    uint64_t next_id_ = 1;

    mutable std::mutex mutex_;
    std::map<uint64_t, Connection> connections_;
    std::deque<Recording> past_;
};

}  // namespace memreel::net
