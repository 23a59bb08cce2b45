#include "mono/aot_source.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "base/error.hpp"
#include "base/file.hpp"
#include "mono/aot_format.hpp"

namespace memreel::aot {
namespace {

constexpr timeval kTimeout{.tv_sec = 10};

Profile read_profile(int descriptor, const std::string& source) {
    std::string bytes;
    std::array<char, 1 << 16> buffer;
    while (kMagic.starts_with(std::string_view(bytes).substr(0, kMagic.size()))) {
        const ssize_t count = ::read(descriptor, buffer.data(), buffer.size());
        if (count == 0) break;
        if (count < 0 && errno == EINTR) continue;
        if (count < 0 && errno == EAGAIN) {
            throw Error("{} sent nothing for {} seconds; is it Mono's AOT profiler?", source,
                        kTimeout.tv_sec);
        }
        if (count < 0) throw errno_error("cannot read {}", source);
        bytes.append(buffer.data(), static_cast<size_t>(count));
        if (bytes.size() > kMaxProfileBytes)
            throw Error("{} is larger than {} MiB, the limit for a profile", source, kMaxProfileBytes >> 20);
    }
    return decode(bytes, source);
}

}  // namespace

Profile load(const std::string& path) { return read_profile(File(path, O_RDONLY).descriptor(), path); }

Profile fetch(uint16_t port) {
    const std::string source = fmt::format("127.0.0.1:{}", port);
    const Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
        ::setsockopt(socket.get(), SOL_SOCKET, option, &kTimeout, sizeof kTimeout);
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    constexpr std::string_view kRequest = "save\n";
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        ::send(socket.get(), kRequest.data(), kRequest.size(), MSG_NOSIGNAL) < 0) {
        throw errno_error("cannot reach {}, where `mono --profile=aot:port={}` would listen", source, port);
    }
    return read_profile(socket.get(), source);
}

}  // namespace memreel::aot
