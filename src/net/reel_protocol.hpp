#pragma once

// How `record --connect` sends a trace: as the writes that would have made its file. See docs/network.md.
//
//   client    Hello name  (Message bytes)...
//   listener  Reply text  for the hello, for each kSync, and when it gives up

#include <array>
#include <cstdint>

namespace memreel::net {

struct Hello {
    // A MemTrace stream begins with 0x81.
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
