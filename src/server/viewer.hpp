#pragma once

#include "server/authorization.hpp"
#include "server/http_server.hpp"
#include "server/request.hpp"

namespace memreel::server {

struct ViewerOptions {
    std::string path;  // a trace or a folder of them
    std::optional<std::string> baseline;
    std::vector<std::string> source_roots;
    std::vector<std::string> wrappers;
    uint16_t port = 0;
    net::Listener* listener = nullptr;  // must outlive the viewer
};

// Serves the page and answers its questions, for as long as it lives.
class Viewer {
public:
    explicit Viewer(const ViewerOptions& options);

    std::string url() const {
        return fmt::format("http://127.0.0.1:{}/{}/", server_.port(), authorization_.token());
    }

private:
    HttpResponse answer(const HttpRequest& request);

    Authorization authorization_;
    Workspace workspace_;
    HttpServer server_;
};

}  // namespace memreel::server
