#include "server/http/http_server.hpp"

#include <fcntl.h>
#include <microhttpd.h>
#include <poll.h>

#include <array>

#include "net/socket.hpp"

namespace memreel::server {
namespace {

// A browser keeps up to six open. One that only waits for its turn costs little.
constexpr unsigned kMaxConnections = 512;
constexpr unsigned kIdleSeconds = 60;
constexpr size_t kMaxRequestBytes = size_t{256} << 10;

constexpr std::array<std::pair<const char*, const char*>, 5> kHeaders = {{
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    // The URL holds the token. With `no-referrer`, some browsers would send `Origin: null` to us.
    {"Referrer-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
}};

std::string header(MHD_Connection* connection, const char* name) {
    const char* value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
    return value != nullptr ? value : "";
}

MHD_Result add_parameter(void* request, MHD_ValueKind /*kind*/, const char* name, size_t name_size,
                         const char* value, size_t value_size) {
    static_cast<HttpRequest*>(request)->query.emplace(std::string(name, name_size),
                                                      value != nullptr ? std::string(value, value_size) : "");
    return MHD_YES;
}

HttpRequest read_request(MHD_Connection* connection, const char* path, const char* method) {
    HttpRequest request{method, path, header(connection, "Host"), header(connection, "Origin")};
    MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &request);
    const int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    // A browser gives up a request by closing its connection, and so does a server that stops.
    request.progress = [socket](double) {
        pollfd peer{.fd = socket, .events = POLLRDHUP};
        return ::poll(&peer, 1, 0) <= 0;
    };
    return request;
}

MHD_Result answer(void* handler, MHD_Connection* connection, const char* path, const char* method,
                  const char* /*version*/, const char* /*body*/, size_t* body_size, void** seen) {
    // libmicrohttpd calls this once for the headers and again for each part of a body. Answering before the
    // last call would close the connection, so the body, which no route needs, is skipped.
    if (std::exchange(*seen, connection) == nullptr || std::exchange(*body_size, 0) != 0) return MHD_YES;

    HttpResponse result =
        (*static_cast<HttpServer::Handler*>(handler))(read_request(connection, path, method));
    const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> response(
        MHD_create_response_from_buffer(result.body.size(), result.body.data(), MHD_RESPMEM_MUST_COPY),
        MHD_destroy_response);
    if (!response) return MHD_NO;
    MHD_add_response_header(response.get(), "Content-Type",
                            fmt::format("{}; charset=utf-8", result.type).c_str());
    for (const auto& [name, value] : kHeaders) MHD_add_response_header(response.get(), name, value);
    return MHD_queue_response(connection, static_cast<unsigned>(result.status), response.get());
}

}  // namespace

HttpServer::HttpServer(uint16_t port, Handler handler) : handler_(std::move(handler)) {
    // libmicrohttpd does not say why it cannot bind, so it gets a socket that listens already. It closes its
    // copy.
    const int listener = fcntl(net::listen_on("127.0.0.1", port).get(), F_DUPFD_CLOEXEC, 0);
    if (listener < 0) throw errno_error("cannot serve on port {}", port);
    daemon_ =
        MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, port,
                         nullptr, nullptr, answer, &handler_, MHD_OPTION_LISTEN_SOCKET, listener,
                         MHD_OPTION_CONNECTION_LIMIT, kMaxConnections, MHD_OPTION_CONNECTION_TIMEOUT,
                         kIdleSeconds, MHD_OPTION_CONNECTION_MEMORY_LIMIT, kMaxRequestBytes, MHD_OPTION_END);
    if (daemon_ == nullptr) throw Error("cannot start the viewer's server");
}

HttpServer::~HttpServer() { MHD_stop_daemon(daemon_); }

uint16_t HttpServer::port() const { return MHD_get_daemon_info(daemon_, MHD_DAEMON_INFO_BIND_PORT)->port; }

}  // namespace memreel::server
