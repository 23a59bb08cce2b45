#pragma once

// A new process image connects to the collector's abstract socket, and sends a Hello. It gets two
// messages in return, each of one byte and a memfd: the recording's Bell, then its own Control and rings.
// It maps them and closes all descriptors. A collector that cannot record it closes the connection.
//
// It finds the collector through MEMREEL_SESSION=SOCKET:SECRET:LIBRARIES, where LIBRARIES is what
// LD_PRELOAD must start with. Any user can list abstract sockets; only the program knows the secret.

#include <array>
#include <cstddef>
#include <cstdint>

namespace memreel::ring {

// Of all that is in this folder. It goes up with any change that the other side would misread. The collector
// checks the one in Hello, and the recorder the one in Control.
inline constexpr uint32_t kVersion = 3;

inline constexpr char kSessionVariable[] = "MEMREEL_SESSION";
inline constexpr char kPreloadVariable[] = "LD_PRELOAD";
inline constexpr size_t kSocketNameBytes = 24;
inline constexpr size_t kSecretBytes = 16;

// Later versions may add fields only at its end.
struct Hello {
    std::array<char, kSecretBytes> secret{};
    uint64_t forked_from = 0;     // the parent's Control::image, or 0 after exec
    uint64_t fork_serial = 0;     // of the parent's kFork record, or 0 if the fork ran no handlers
    uint64_t version = kVersion;  // version 1 did not send it
};

}  // namespace memreel::ring
