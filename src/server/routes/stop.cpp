#include "net/listener.hpp"
#include "server/routes.hpp"

namespace memreel::server {

// Ends a running recording. Its program runs on.
Json stop_route(const Request& request) {
    const uint64_t id = request.number("id", 0, UINT64_MAX);
    if (!request.workspace().needed_listener().stop_recording(id))
        throw Error("id: recording {} is not running", id);
    return {};
}

}  // namespace memreel::server
