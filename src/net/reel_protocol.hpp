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
// The listener may also send a refusal at any time, to say why it gives up.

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

    Kind kind{};
    uint32_t bytes = 0;
    uint64_t offset = 0;
};

struct Reply {
    enum class Kind : uint32_t { kAccepted = 0x59414b4f, kRefused = 0x4c494146 };  // OKAY and FAIL
    static constexpr uint32_t kMaxTextBytes = 4096;

    Kind kind{};
    uint32_t text_bytes = 0;  // the trace's file name, or why it is refused
};

}  // namespace memreel::net
