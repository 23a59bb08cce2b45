#include "server/http/authorization.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <unistd.h>

#include <algorithm>

namespace memreel::server {
namespace {

constexpr size_t kTokenBytes = 16;

// Any port is accepted, since an SSH tunnel may have another at its near end.
bool is_loopback(std::string_view host) {
    const size_t colon = host.find_last_not_of("0123456789");
    if (colon != std::string_view::npos && host[colon] == ':') host = host.substr(0, colon);
    return host == "127.0.0.1" || host == "localhost" || host == "[::1]";
}

// Compares in constant time, so that the time of an answer does not give the token away.
bool same_secret(std::string_view given, std::string_view secret) {
    if (given.size() != secret.size()) return false;
    int difference = 0;
    for (size_t i = 0; i < secret.size(); ++i) difference |= given[i] ^ secret[i];
    return difference == 0;
}

}  // namespace

Authorization::Authorization() {
    std::string random(kTokenBytes, '\0');
    if (::getentropy(random.data(), random.size()) != 0) throw errno_error("cannot make the viewer's token");
    token_ = absl::BytesToHexString(random);
}

std::string_view Authorization::admit(const HttpRequest& request) const {
    const std::string host = absl::AsciiStrToLower(request.host);
    if (!is_loopback(host)) throw Refusal(Status::kForbidden, "the Host must be 127.0.0.1 or localhost");
    if (!request.origin.empty() && absl::AsciiStrToLower(request.origin) != "http://" + host) {
        throw Refusal(Status::kForbidden, "the Origin must be the viewer's own page");
    }
    const std::string prefix = "/" + token_ + "/";
    const std::string_view path = request.path;
    if (!same_secret(path.substr(0, prefix.size()), prefix)) {
        throw Refusal(Status::kForbidden,
                      "this address is incomplete, or that of an earlier viewer: open the whole URL that "
                      "`memreel view` printed");
    }
    return path.substr(prefix.size());
}

}  // namespace memreel::server
