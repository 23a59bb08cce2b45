#pragma once

// A new process image connects to the collector's abstract socket, sends a Hello, gets one byte and
// the memfd in return, maps it, and closes both descriptors.
//
// It finds the collector through MEMREEL_SESSION=SOCKET:SECRET:LIBRARIES, where LIBRARIES is what
// LD_PRELOAD must start with. Any user can list abstract sockets; only the program knows the secret.

#include <array>
#include <cstddef>
#include <cstdint>

namespace memreel::ring {

inline constexpr char kSessionVariable[] = "MEMREEL_SESSION";
inline constexpr char kPreloadVariable[] = "LD_PRELOAD";
inline constexpr size_t kSocketNameBytes = 24;
inline constexpr size_t kSecretBytes = 16;

struct Hello {
    std::array<char, kSecretBytes> secret{};
    uint64_t forked_from = 0;  // the parent's Control::image, or 0 after exec
    uint64_t fork_serial = 0;  // of the parent's kFork record, or 0 if the fork ran no handlers
};

}  // namespace memreel::ring
