#pragma once

// A new process image connects to the collector's abstract socket, and sends a Hello. It gets two
// messages in return, each of one byte and a memfd: the recording's Bell, then its own Control and rings.
// It maps them and closes all descriptors. A collector that cannot record it closes the connection.
//
// It finds the collector through MEMREEL_SESSION=SOCKET:SECRET:LIBRARIES, where LIBRARIES is what
// LD_PRELOAD must start with. Any user can list abstract sockets; only the program knows the secret.

#include <array>
#include <atomic>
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

// A program that is about to be run may be unable to read the recorder, as in another root folder. The
// process then borrows a copy. It sends a Hello and the program's path, and gets one message in return,
// unless the collector cannot help: the path of a new file for LD_PRELOAD, or one byte and a memfd. The
// collector removes the file as soon as the new image greets it, and so before its `main`.
enum class Purpose : uint32_t {
    kRecord,
    kBorrowFile,
    kBorrowFileOrDescriptor,  // the descriptor is the last resort, and needs /proc
    kGiveBack,                // exec has failed; this Hello is followed by the file's path
};

// The end of a lent file's name, and what stands before the number of a lent descriptor.
inline constexpr char kLentFileSuffix[] = "-lent-libmemreel-recorder.so";
inline constexpr char kLentDescriptorPrefix[] = "/proc/self/fd/./././";
inline constexpr size_t kMaxLentPathBytes = 80;
inline constexpr size_t kMaxProgramPathBytes = 1024;

// Later versions may add fields only at its end.
struct Hello {
    std::array<char, kSecretBytes> secret{};
    uint64_t forked_from = 0;     // the parent's Control::image, or 0 after exec
    uint64_t fork_serial = 0;     // of the parent's kFork record, or 0 if the fork ran no handlers
    uint64_t version = kVersion;  // version 1 did not send it
    Purpose purpose{};
    uint32_t padding = 0;
};

// An abstract name is known only in one network namespace. A process that has entered another still has the
// shared memory of its own or its parent's image, and asks there for a socket of the same name:
//
//   process                                   collector
//   connect is refused
//   ticket = ++asked  ----------------------> sees that `asked` has changed
//   sleeps on `served`                        listens in each namespace that a descendant is in
//   connects again    <---------------------- served = what `asked` was, wakes all
//
// All accesses are sequentially consistent.
struct NetworkMailbox {
    std::atomic<bool> is_open{false};  // the collector answers
    std::atomic<uint32_t> asked{0};
    std::atomic<uint32_t> served{0};  // a futex
    // What /proc/thread-self/ns/net links to in the namespace of the first socket.
    std::array<char, 32> home{};
};

}  // namespace memreel::ring
