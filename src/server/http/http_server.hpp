#pragma once

#include <memory>

#include "server/http/http.hpp"

struct MHD_Daemon;

namespace memreel::server {

// Answers requests on 127.0.0.1, each connection on a thread of its own, for as long as it lives.
class HttpServer {
public:
    using Handler = std::function<HttpResponse(const HttpRequest&)>;

    // Port 0 takes a free one. The handler must not throw.
    HttpServer(uint16_t port, Handler handler);
    HttpServer(const HttpServer&) = delete;
    HttpServer& operator=(const HttpServer&) = delete;
    ~HttpServer();

    uint16_t port() const;

private:
    Handler handler_;
    MHD_Daemon* daemon_ = nullptr;
};

}  // namespace memreel::server
