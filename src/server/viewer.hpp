#pragma once

#include "server/http/authorization.hpp"
#include "server/http/http_server.hpp"
#include "server/recent_answers.hpp"
#include "server/routes.hpp"
#include "server/work_slots.hpp"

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
    HttpResponse dispatch(const HttpRequest& request);
    std::string ask(const Route& route, const HttpRequest& http);

    Authorization authorization_;
    Workspace workspace_;
    RecentAnswers recent_;
    // Replays have a slot of their own, so that the cursor still moves while one runs.
    WorkSlots seeks_;
    WorkSlots replays_{1};
    HttpServer server_;
};

}  // namespace memreel::server
