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
    // The most clients that are recorded at once. As many again are kept connected without being recorded,
    // and further ones are closed.
    uint64_t max_clients = 256;
    uint64_t max_client_bytes = uint64_t{2} << 30;
    std::string_view port_option = "--port";  // what the user chooses the port with
};

// Records MemTrace and memreel clients, one trace each. One thread calls run(), and any may call the rest.
class Listener {
public:
    // Clients can connect as soon as this returns. Throws if the address or the folder cannot be used.
    explicit Listener(const ListenOptions& options);

    const SocketAddress& address() const { return address_; }

    // Returns after stop(), when every trace is finished.
    void run();
    void stop();

    // Returns the running recordings and the last thousand others, in order of id.
    std::vector<Recording> recordings() const;
    // These return false if no such recording runs, and otherwise take effect within a moment. A MemTrace
    // client's mark gets the time of its latest event. They throw for a client that cannot do what is asked.
    bool add_mark(uint64_t id, std::string name);
    bool take_snapshot(uint64_t id);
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
