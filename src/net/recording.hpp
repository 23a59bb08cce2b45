#pragma once

#include <cstdint>
#include <string>

namespace memreel::net {

enum class Protocol : uint8_t { kMemTrace, kMemreel };

// What a listener knows of one client that has sent something.
struct Recording {
    uint64_t id = 0;
    std::string client;  // its address and port
    Protocol protocol{};
    // Empty until there is a trace. It changes once if a MemTrace client names its executable.
    std::string path;
    uint64_t received_bytes = 0;
    uint64_t events = 0;
    uint64_t live_bytes = 0;
    uint64_t peak_bytes = 0;
    bool running = true;
    std::string problem;          // why the trace is incomplete, or why there is none
    bool takes_requests = false;  // a memreel client that can be asked to mark, take a snapshot and stop
};

}  // namespace memreel::net
