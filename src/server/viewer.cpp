#include "server/viewer.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "query/seek/parameters.hpp"
#include "server/describe.hpp"
#include "server/page.hpp"

namespace memreel::server {
namespace {

// The page shows the error of a route. Any other request comes from a person, who should not be shown JSON.
HttpResponse failure(const HttpRequest& request, Status status, std::string_view message) {
    if (request.path.find("/api/") != std::string::npos)
        return {.status = status, .body = Json::object({{"error", clipped(message, 2000)}}).text()};
    return {status, "text/plain", fmt::format("memreel cannot show this page: {}.\n", message)};
}

void expect_method(const HttpRequest& request, std::string_view method) {
    if (request.method == method || (request.method == "HEAD" && method == "GET")) return;
    throw Refusal(Status::kWrongMethod, fmt::format("this path takes only {}", method));
}

}  // namespace

Viewer::Viewer(const ViewerOptions& options)
    : workspace_{TraceCache(options.path), SourceRoots(options.source_roots),
                 options.baseline ? std::make_unique<TraceCache>(*options.baseline) : nullptr,
                 options.listener, options.wrappers},
      seeks_(std::clamp(usable_processors(), 2U, 4U)),
      server_(options.port, [this](const HttpRequest& request) { return answer(request); }) {
    if (workspace_.baseline && workspace_.baseline->main_name().empty())
        throw Error("--baseline needs a trace, and {} is a folder", options.baseline.value_or(""));
}

HttpResponse Viewer::answer(const HttpRequest& request) {
    try {
        return dispatch(request);
    } catch (const Refusal& refusal) {
        return failure(request, refusal.status(), refusal.what());
    } catch (const query::BadParameter& error) {
        return failure(request, Status::kBadRequest, fmt::format("{}: {}", error.name(), error.what()));
    } catch (const Error& error) {
        return failure(request, Status::kBadRequest, error.what());
    } catch (const std::bad_alloc&) {
        return failure(request, Status::kFailed, "out of memory");
    } catch (const std::exception& error) {
        return failure(request, Status::kFailed, error.what());
    }
}

HttpResponse Viewer::dispatch(const HttpRequest& request) {
    const std::string_view path = authorization_.admit(request);
    if (const auto* route = std::ranges::find(kRoutes, path, &Route::path); route != std::end(kRoutes)) {
        expect_method(request, route->work == Work::kAction ? "POST" : "GET");
        return {.body = ask(*route, request)};
    }
    const PageFile* file = find_page_file(path.empty() ? "index.html" : path);
    if (file == nullptr) throw Refusal(Status::kNotFound, "there is no such page");
    expect_method(request, "GET");
    return {.type = file->type, .body = std::string(file->content)};
}

std::string Viewer::ask(const Route& route, const HttpRequest& http) {
    const Request request(http, workspace_);
    if (route.work == Work::kAction || route.work == Work::kGlance) return route.answer(request).text();
    if (route.work == Work::kOtherFiles) {
        const WorkSlots::Turn turn(seeks_, http.progress);
        return route.answer(request).text();
    }

    const RecentAnswers::Question question{http.path, http.query, request.shared_trace(), request.baseline()};
    if (std::optional<std::string> known = recent_.find(question)) return std::move(*known);
    const WorkSlots::Turn turn(route.work == Work::kReplay ? replays_ : seeks_, http.progress);
    // Another client may have asked the same while this one waited.
    if (std::optional<std::string> known = recent_.find(question)) return std::move(*known);
    std::string answer = route.answer(request).text();
    recent_.add(question, answer);
    return answer;
}

}  // namespace memreel::server
