#pragma once

#include "server/request.hpp"

namespace memreel::server {

// Each is defined in routes/NAME.cpp. web/src/model/api.ts has the types of their answers, and
// web/tests/api.test.ts holds the two together.
Json anomalies_route(const Request& request);
Json block_route(const Request& request);
Json curve_route(const Request& request);
Json info_route(const Request& request);
Json lifetimes_route(const Request& request);
Json map_route(const Request& request);
Json mark_route(const Request& request);
Json moment_route(const Request& request);
Json node_route(const Request& request);
Json processes_route(const Request& request);
Json rename_route(const Request& request);
Json resident_route(const Request& request);
Json source_route(const Request& request);
Json stack_route(const Request& request);
Json stop_route(const Request& request);
Json timeline_route(const Request& request);
Json traces_route(const Request& request);
Json tree_route(const Request& request);
Json who_route(const Request& request);
Json window_route(const Request& request);

struct Route {
    std::string_view method;
    std::string_view path;
    Json (*answer)(const Request&);
};

inline constexpr Route kRoutes[] = {
    {"GET", "api/anomalies", anomalies_route}, {"GET", "api/block", block_route},
    {"GET", "api/curve", curve_route},         {"GET", "api/info", info_route},
    {"GET", "api/lifetimes", lifetimes_route}, {"GET", "api/map", map_route},
    {"GET", "api/moment", moment_route},       {"GET", "api/node", node_route},
    {"GET", "api/processes", processes_route}, {"GET", "api/resident", resident_route},
    {"GET", "api/source", source_route},       {"GET", "api/stack", stack_route},
    {"GET", "api/timeline", timeline_route},   {"GET", "api/traces", traces_route},
    {"GET", "api/tree", tree_route},           {"GET", "api/who", who_route},
    {"GET", "api/window", window_route},       {"POST", "api/mark", mark_route},
    {"POST", "api/rename", rename_route},      {"POST", "api/stop", stop_route},
};

}  // namespace memreel::server
