// The routes that act on a running recording: the listener's with that `id`, or the one that writes `trace`.

#include <filesystem>
#include <optional>

#include "collector/control/client.hpp"
#include "net/listener.hpp"
#include "server/routes.hpp"

namespace memreel::server {
namespace {

std::optional<uint64_t> listener_id_of(const Request& request, const std::string& trace) {
    if (request.has("id")) return request.number("id", 0, UINT64_MAX);
    const net::Listener* listener = request.workspace().listener;
    if (listener == nullptr) return std::nullopt;
    for (const net::Recording& recording : listener->recordings()) {
        if (recording.running && std::filesystem::path(recording.path).filename() == trace)
            return recording.id;
    }
    return std::nullopt;
}

Json control(const Request& request, const collector::ControlRequest& asked) {
    using enum collector::ControlAction;
    Workspace& workspace = request.workspace();
    const std::string trace = request.text("trace", workspace.traces.main_name());
    const std::optional<uint64_t> id = listener_id_of(request, trace);
    if (!id) {
        const auto reach = asked.action == kSnapshot ? collector::ControlReach::kOneProcess
                                                     : collector::ControlReach::kUsual;
        collector::control_recording(request.trace().path(), asked, reach);
        return {};
    }
    net::Listener& listener = workspace.needed_listener();
    const bool is_running = asked.action == kMark       ? listener.add_mark(*id, asked.name)
                            : asked.action == kSnapshot ? listener.take_snapshot(*id)
                                                        : listener.stop_recording(*id);
    if (!is_running) throw Error("id: recording {} is not running", *id);
    return {};
}

}  // namespace

Json mark_route(const Request& request) {
    return control(request, {collector::ControlAction::kMark, request.text("name")});
}

Json snapshot_route(const Request& request) {
    return control(request, {collector::ControlAction::kSnapshot});
}

// The program runs on.
Json stop_route(const Request& request) { return control(request, {collector::ControlAction::kStop}); }

}  // namespace memreel::server
