#include "server/routes.hpp"

namespace memreel::server {

Json rename_route(const Request& request) {
    return object({{"name", request.workspace().shelf.rename(request.text("trace"), request.text("to"))}});
}

}  // namespace memreel::server
