#pragma once

#include "server/request.hpp"

namespace memreel::server {

// Each is defined in routes/NAME.cpp, except that control.cpp has mark, snapshot and stop.
// web/src/model/api.ts has the types of their answers, and web/tests/api.test.ts holds the two together.
Json anomalies_route(const Request& request);
Json anomaly_route(const Request& request);
Json block_route(const Request& request);
Json curve_route(const Request& request);
Json findings_route(const Request& request);
Json growth_route(const Request& request);
Json holders_route(const Request& request);
Json info_route(const Request& request);
Json leaks_route(const Request& request);
Json lifetimes_route(const Request& request);
Json map_route(const Request& request);
Json mark_route(const Request& request);
Json moment_route(const Request& request);
Json node_route(const Request& request);
Json origin_route(const Request& request);
Json outline_route(const Request& request);
Json path_route(const Request& request);
Json processes_route(const Request& request);
Json rename_route(const Request& request);
Json resident_route(const Request& request);
Json sites_route(const Request& request);
Json snapshot_route(const Request& request);
Json source_route(const Request& request);
Json stack_route(const Request& request);
Json stop_route(const Request& request);
Json timeline_route(const Request& request);
Json traces_route(const Request& request);
Json tree_route(const Request& request);
Json waste_route(const Request& request);
Json who_route(const Request& request);
Json window_route(const Request& request);

// What a route does, which decides what it waits for and whether its answer is remembered.
enum class Work : uint8_t {
    kAction,      // changes something, and so takes POST
    kGlance,      // reads only summaries
    kOtherFiles,  // depends on more than the trace and the baseline
    kSeek,        // reads the trace around some moments
    kReplay,      // reads the whole trace, or a snapshot's graph
};

struct Route {
    std::string_view path;
    Json (*answer)(const Request&);
    Work work;
};

inline constexpr Route kRoutes[] = {
    {"api/anomalies", anomalies_route, Work::kSeek},
    {"api/anomaly", anomaly_route, Work::kSeek},
    {"api/block", block_route, Work::kSeek},
    {"api/curve", curve_route, Work::kSeek},
    {"api/findings", findings_route, Work::kReplay},
    {"api/growth", growth_route, Work::kSeek},
    {"api/holders", holders_route, Work::kReplay},
    {"api/info", info_route, Work::kSeek},
    {"api/leaks", leaks_route, Work::kReplay},
    {"api/lifetimes", lifetimes_route, Work::kReplay},
    {"api/map", map_route, Work::kSeek},
    {"api/mark", mark_route, Work::kAction},
    {"api/moment", moment_route, Work::kSeek},
    {"api/node", node_route, Work::kSeek},
    {"api/origin", origin_route, Work::kOtherFiles},
    {"api/outline", outline_route, Work::kSeek},
    {"api/path", path_route, Work::kReplay},
    {"api/processes", processes_route, Work::kOtherFiles},
    {"api/rename", rename_route, Work::kAction},
    {"api/resident", resident_route, Work::kSeek},
    {"api/sites", sites_route, Work::kReplay},
    {"api/snapshot", snapshot_route, Work::kAction},
    {"api/source", source_route, Work::kOtherFiles},
    {"api/stack", stack_route, Work::kSeek},
    {"api/stop", stop_route, Work::kAction},
    {"api/timeline", timeline_route, Work::kSeek},
    {"api/traces", traces_route, Work::kGlance},
    {"api/tree", tree_route, Work::kSeek},
    {"api/waste", waste_route, Work::kReplay},
    {"api/who", who_route, Work::kSeek},
    {"api/window", window_route, Work::kSeek},
};

}  // namespace memreel::server
