#pragma once

// The protocol of `record --connect`. The client makes the trace itself, and sends the writes that would have
// gone to its file. docs/network.md has the details.
//
//   client                          listener
//   Hello, executable's name  --->
//                             <---  Reply: the trace's file name, or a refusal
//   Message kWrite, bytes     --->  no reply, so that the client never waits for a round trip
//   ...
//   Message kSync             --->
//                             <---  Reply: all has been written
//
// The listener may also send a refusal at any time, to say why it gives up. A client that has sent a
// kSync with kTakesRequests may at any time be asked to make a mark, take a snapshot or stop.

#include <array>
#include <cstdint>

namespace memreel::net {

struct Hello {
    // A MemTrace stream begins with 0x81, so the first byte tells the two protocols apart.
    static constexpr std::array<char, 8> kMagic = {'\x89', 'R', 'E', 'E', 'L', 'N', 'E', 'T'};
    static constexpr uint32_t kVersion = 1;
    static constexpr uint32_t kMaxNameBytes = 255;

    std::array<char, 8> magic = kMagic;
    uint32_t version = kVersion;
    uint32_t name_bytes = 0;
};

struct Message {
    enum class Kind : uint32_t { kWrite, kTruncate, kSync };
    static constexpr uint32_t kMaxBytes = 1 << 20;
    // As the offset of a kSync, which the first release ignores.
    static constexpr uint64_t kTakesRequests = 1;

    Kind kind{};
    uint32_t bytes = 0;
    uint64_t offset = 0;
};

struct Reply {
    enum class Kind : uint32_t {
        kAccepted = 0x59414b4f,  // OKAY
        kRefused = 0x4c494146,   // FAIL
        kMark = 0x4b52414d,      // MARK
        kSnapshot = 0x50414e53,  // SNAP
        kStop = 0x504f5453,      // STOP
    };
    static constexpr uint32_t kMaxTextBytes = 4096;

    Kind kind{};
    uint32_t text_bytes = 0;  // the trace's file name, why it is refused, or a mark's name

    bool is_request() const { return kind == Kind::kMark || kind == Kind::kSnapshot || kind == Kind::kStop; }
};

}  // namespace memreel::net
