#include "server/routes.hpp"

namespace memreel::server {

Json rename_route(const Request& request) {
    return Json::object(
        {{"name", request.workspace().traces.rename(request.text("trace"), request.text("to"))}});
}

}  // namespace memreel::server
