#include "collector/control/messages.hpp"

#include <algorithm>
#include <cstddef>

#include "base/error.hpp"
#include "ring/record.hpp"
#include "store/file/bytes.hpp"

namespace memreel::store {

template <>
inline constexpr auto kLayout<collector::ControlOutcome> =
    std::tuple(&collector::ControlOutcome::image, &collector::ControlOutcome::pid,
               &collector::ControlOutcome::trace, &collector::ControlOutcome::microseconds,
               &collector::ControlOutcome::pause_microseconds, &collector::ControlOutcome::blocks,
               &collector::ControlOutcome::bytes, &collector::ControlOutcome::failure);

}  // namespace memreel::store

namespace memreel::collector {
namespace {

void validate_request(const ControlRequest& request) {
    if (request.action > ControlAction::kStop) throw Error("the request is from a later version of memreel");
    if (request.action == ControlAction::kMark && request.name.empty()) throw Error("a mark needs a name");
    if (request.name.size() > ring::kMaxTextBytes)
        throw Error("the name is too long: the limit is {} bytes", ring::kMaxTextBytes);
}

}  // namespace

std::string encode(const ControlRequest& request) {
    validate_request(request);
    return store::to_bytes(request.action, request.name, request.image);
}

std::string encode(ControlReply reply) {
    while (true) {
        std::string bytes = store::to_bytes(reply.refusal, reply.outcomes, reply.unlisted);
        if (bytes.size() <= kMaxControlBytes || reply.outcomes.empty()) return bytes;
        const size_t kept = reply.outcomes.size() / 2;
        reply.unlisted += reply.outcomes.size() - kept;
        reply.outcomes.resize(kept);
    }
}

ControlRequest decode_request(std::string_view bytes) {
    ControlRequest request;
    store::ByteReader(bytes).get(request.action, request.name, request.image);
    validate_request(request);
    return request;
}

ControlReply decode_reply(std::string_view bytes) {
    ControlReply reply;
    store::ByteReader(bytes).get(reply.refusal, reply.outcomes, reply.unlisted);
    return reply;
}

ControlAddress::ControlAddress(uint64_t recording) {
    const std::string name = fmt::format("memreel-control-{:016x}", recording);
    size = offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, name.size());
}

std::optional<uid_t> peer_user(const Descriptor& connection) {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
    return peer.uid;
}

std::string receive_packet(const Descriptor& connection) {
    std::string packet(kMaxControlBytes, '\0');
    ssize_t size = 0;
    do {
        size = recv(connection.get(), packet.data(), packet.size(), 0);
    } while (size < 0 && errno == EINTR);
    packet.resize(std::max<ssize_t>(size, 0));
    return packet;
}

}  // namespace memreel::collector
