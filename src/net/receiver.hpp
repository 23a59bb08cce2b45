#pragma once

#include <memory>
#include <string_view>

#include "net/recording.hpp"
#include "net/trace_folder.hpp"

namespace memreel::net {

// Turns the bytes of one connection into a trace, and keeps a Recording up to date.
class Receiver {
public:
    virtual ~Receiver() = default;

    // Returns false once the recording has ended or failed, and no more bytes are wanted.
    virtual bool feed(std::string_view bytes) = 0;
    // Called about once a second, so that readers of the trace are never far behind.
    virtual void flush() {}
    virtual void add_mark(const std::string& /*name*/) {}
    // These two are for a client that takes requests. After a stop, it ends its trace itself.
    virtual void ask_for_snapshot() {}
    virtual void ask_to_stop() {}
    // Ends the trace. `interruption` says why, and is empty if the client has hung up or feed() has returned
    // false.
    virtual void finish(std::string_view interruption) = 0;
};

std::unique_ptr<Receiver> receive_memtrace(TraceFolder& folder, Recording& recording,
                                           uint64_t max_memory_bytes);
// The receiver sends its replies on `socket`.
std::unique_ptr<Receiver> receive_reel(TraceFolder& folder, Recording& recording, const Descriptor& socket);
// Tells a memreel client why its trace is not wanted.
void refuse_reel(const Descriptor& socket, std::string_view why);

}  // namespace memreel::net
