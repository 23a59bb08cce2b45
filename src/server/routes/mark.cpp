#include "net/listener.hpp"
#include "server/routes.hpp"

namespace memreel::server {

// Adds a mark to a running recording.
Json mark_route(const Request& request) {
    const uint64_t id = request.number("id", 0, UINT64_MAX);
    if (!request.workspace().needed_listener().add_mark(id, request.text("name")))
        throw Error("id: recording {} is not running", id);
    return {};
}

}  // namespace memreel::server
