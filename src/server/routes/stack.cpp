#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {

// The frames of a stack that another answer gave by number.
Json stack_route(const Request& request) {
    const store::Trace& trace = request.trace();
    const auto stack = static_cast<StackId>(request.number("id", 0, trace.catalog().stacks.size() - 1));
    query::SiteNames names = request.site_names();
    return stack_json(trace, names, stack, kMaxListBytes);
}

}  // namespace memreel::server
