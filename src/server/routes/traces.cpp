#include "net/listener.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

constexpr size_t kPageTraces = 100;

Json entry_json(const TraceCache& cache, const std::string& name) {
    try {
        return summary_json(store::Trace(cache.path_of(name)));
    } catch (const Error& error) {
        return Json::object({{"name", name}, {"state", "unreadable"}, {"problem", clipped(error.what())}});
    }
}

Json listener_json(const net::Listener* listener) {
    if (listener == nullptr) return {};
    std::vector<Json> running;
    BoundedList problems(20'000);
    for (const net::Recording& recording : listener->recordings()) {
        if (recording.running) {
            running.push_back(
                Json::object({{"id", recording.id},
                              {"trace", std::filesystem::path(recording.path).filename().string()},
                              {"takes_marks",
                               recording.protocol == net::Protocol::kMemTrace || recording.takes_requests}}));
        } else if (recording.path.empty()) {
            problems.add(fmt::format("{} left no trace: {}", recording.client, clipped(recording.problem)));
        }
    }
    return Json::object(
        {{"address", listener->address().text()}, {"recordings", running}, {"problems", problems.values()}});
}

}  // namespace

// What is being viewed: one trace, or a folder, with a page of its traces unless `brief`.
Json traces_route(const Request& request) {
    const TraceCache& cache = request.workspace().traces;
    const size_t first = request.page() * kPageTraces;
    const bool is_folder = cache.main_name().empty();
    const std::vector<std::string> names =
        is_folder && !request.flag("brief") ? cache.names() : std::vector<std::string>();
    std::vector<Json> traces;
    for (size_t i = first; i < std::min(names.size(), first + kPageTraces); ++i) {
        traces.push_back(entry_json(cache, names[i]));
        query::report_progress(request.progress(), i - first, kPageTraces);
    }
    return Json::object({{"folder", is_folder ? Json(cache.folder().string()) : Json()},
                         {"traces", traces},
                         {"first", first},
                         {"count", names.size()},
                         {"listener", listener_json(request.workspace().listener)}});
}

}  // namespace memreel::server
