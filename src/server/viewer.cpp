#include "server/viewer.hpp"

#include "query/seek/parameters.hpp"
#include "server/describe.hpp"
#include "server/page.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

HttpResponse failure(Status status, std::string_view message) {
    return {.status = status, .body = Json::object({{"error", clipped(message, 2000)}}).text()};
}

void expect_method(const HttpRequest& request, std::string_view method) {
    if (request.method == method || (request.method == "HEAD" && method == "GET")) return;
    throw Refusal(Status::kWrongMethod, fmt::format("this path takes only {}", method));
}

HttpResponse dispatch(std::string_view path, const HttpRequest& request, Workspace& workspace) {
    if (const auto* route = std::ranges::find(kRoutes, path, &Route::path); route != std::end(kRoutes)) {
        expect_method(request, route->method);
        return {.body = route->answer(Request(request, workspace)).text()};
    }
    const auto files = page_files();
    const auto file = std::ranges::find(files, path.empty() ? "index.html" : path, &PageFile::name);
    if (file == files.end()) throw Refusal(Status::kNotFound, "there is no such page");
    expect_method(request, "GET");
    return {.type = file->type, .body = std::string(file->content)};
}

}  // namespace

Viewer::Viewer(const ViewerOptions& options)
    : workspace_{TraceCache(options.path), SourceRoots(options.source_roots),
                 options.baseline ? std::make_shared<query::IndexedTrace>(*options.baseline) : nullptr,
                 options.listener, options.wrappers},
      server_(options.port, [this](const HttpRequest& request) { return answer(request); }) {}

HttpResponse Viewer::answer(const HttpRequest& request) {
    try {
        return dispatch(authorization_.admit(request), request, workspace_);
    } catch (const Refusal& refusal) {
        return failure(refusal.status(), refusal.what());
    } catch (const query::BadParameter& error) {
        return failure(Status::kBadRequest, fmt::format("{}: {}", error.name(), error.what()));
    } catch (const Error& error) {
        return failure(Status::kBadRequest, error.what());
    } catch (const std::bad_alloc&) {
        return failure(Status::kFailed, "out of memory");
    } catch (const std::exception& error) {
        return failure(Status::kFailed, error.what());
    }
}

}  // namespace memreel::server
