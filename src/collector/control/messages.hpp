// How `memreel mark`, `snapshot` and `stop` talk to a running recording.
//
//   client        reads the recording's id in the trace, connects to the abstract socket of that name,
//                 and sends one request ............................................... gets one reply
//   main thread           checks the user, and posts the request to the images
//   each image                    runs a round, acts, and waits until that and its symbols are in the file
//
// The round begins after the request has arrived, so it has all that the program did before the client sent
// it. The id is in every trace of the recording and outlasts a file's renaming or replacement. It is no
// secret: what protects a recording is that both ends must belong to the same user.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace memreel::collector {

enum class ControlAction : uint8_t { kMark, kSnapshot, kStop };

struct ControlRequest {
    ControlAction action{};
    std::string name;    // of the mark or the snapshot
    uint64_t image = 0;  // the only image that is to act, or 0 for all; kStop always ends the whole recording
};

// What became of a request in one image.
struct ControlOutcome {
    uint64_t image = 0;
    uint32_t pid = 0;
    std::string trace;
    uint64_t microseconds = 0;  // on the trace's clock
    // These three are those of a snapshot.
    uint64_t pause_microseconds = 0;
    uint64_t blocks = 0;
    uint64_t bytes = 0;
    std::string failure;  // a clause; empty if it was done
};

struct ControlReply {
    std::string refusal;  // why nothing was tried
    // By image. Of very many, only the first are listed.
    std::vector<ControlOutcome> outcomes;
    uint64_t unlisted = 0;
};

// A message is one packet, so it must fit a socket's buffer.
inline constexpr size_t kMaxControlBytes = 64 << 10;

// Throws if the request is not valid.
std::string encode(const ControlRequest& request);
std::string encode(ControlReply reply);
// These throw unless the bytes are such a message.
ControlRequest decode_request(std::string_view bytes);
ControlReply decode_reply(std::string_view bytes);

struct ControlAddress {
    explicit ControlAddress(uint64_t recording);

    const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

    sockaddr_un address{.sun_family = AF_UNIX};
    socklen_t size = 0;
};

// The user at the other end of a connection.
std::optional<uid_t> peer_user(const Descriptor& connection);
// Empty if the other end has closed the connection.
std::string receive_packet(const Descriptor& connection);

}  // namespace memreel::collector
