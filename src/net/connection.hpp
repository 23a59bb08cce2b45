#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "net/receiver.hpp"

namespace memreel::net {

// What a listener's connections share.
struct ListenerState {
    TraceFolder folder;
    uint64_t max_clients;
    uint64_t max_client_bytes;
    Descriptor closing;  // becomes readable, and stays so, when the listener is to stop
    std::atomic<uint64_t> running = 0;
};

// Serves one client on a thread of its own, so that it can hold up no other.
class Connection {
public:
    Connection(ListenerState& shared, Descriptor socket, uint64_t id, std::string client);

    // Returns nothing until the client has sent a byte.
    std::optional<Recording> recording() const;
    // These return false if no recording runs.
    bool add_mark(std::string name);
    bool take_snapshot();
    bool stop();

    // Whether the thread has finished, so that the destructor would not wait.
    bool closed() const { return closed_; }

private:
    enum class Read : uint8_t { kBytes, kNothingYet, kEnd };

    void serve();
    void record();
    // Feeds the client's bytes to the receiver until the recording ends. Returns why it ended, or an empty
    // string if the client's own bytes or hang-up ended it.
    std::string pump(Receiver& receiver);
    Read read();
    void publish();

    ListenerState& shared_;
    Descriptor socket_;
    Recording own_;  // only this connection's thread uses it; publish() copies it for the others
    std::string buffer_;
    std::string_view bytes_;  // those last read
    std::string interruption_;
    uint64_t bytes_since_closing_ = 0;

    mutable std::mutex mutex_;
    std::optional<Recording> published_;
    std::vector<std::string> marks_;
    bool snapshot_asked_ = false;
    int stops_asked_ = 0;

    std::atomic<bool> closed_ = false;
    std::jthread thread_;
};

}  // namespace memreel::net
