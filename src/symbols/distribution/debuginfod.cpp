#include "symbols/distribution/debuginfod.hpp"

#include <absl/strings/escaping.h>

#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "symbols/distribution/tool.hpp"

namespace memreel::symbols {
namespace {

std::string environment_value(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

}  // namespace

std::vector<std::string> debuginfod_caches() {
    if (std::string given = environment_value("DEBUGINFOD_CACHE_PATH"); !given.empty())
        return {std::move(given)};
    const std::string home = environment_value("HOME");
    const std::string caches = environment_value("XDG_CACHE_HOME");
    return {home + "/.debuginfod_client_cache",
            (caches.empty() ? home + "/.cache" : caches) + "/debuginfod_client"};
}

bool has_debuginfod_servers() {
    return environment_value("DEBUGINFOD_URLS").find_first_not_of(' ') != std::string::npos;
}

std::string download_debug_file(std::string_view build_id, const std::function<bool(double)>& progress) {
    constexpr std::string_view kFailure = "Server query failed: ";
    const std::string id = absl::BytesToHexString({build_id.data(), build_id.size()});
    std::vector<std::string> settings = {"LC_ALL=C"};
    // By default the client waits 90 s for a server that says nothing, and then tries twice more.
    if (environment_value("DEBUGINFOD_TIMEOUT").empty()) settings.emplace_back("DEBUGINFOD_TIMEOUT=15");
    if (environment_value("DEBUGINFOD_RETRY_LIMIT").empty())
        settings.emplace_back("DEBUGINFOD_RETRY_LIMIT=0");

    std::string path;
    std::string failure = "debuginfod-find has failed";
    double fraction = 0;
    const auto take_line = [&](const std::string& line) {
        double done = 0;
        double all = 0;
        // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): a wrong number only moves the bar.
        if (std::sscanf(line.c_str(), "Progress %lf / %lf", &done, &all) == 2 && all > 0)
            fraction = done / all;
        if (line.starts_with(kFailure)) failure = line.substr(kFailure.size());
        if (line.ends_with(id + "/debuginfo") && !line.ends_with("/buildid/" + id + "/debuginfo"))
            path = line;
    };
    switch (run_tool({"debuginfod-find", "--verbose", "debuginfo", id}, settings, take_line,
                     [&] { return progress(fraction); })) {
        case ToolResult::kSucceeded: return path;
        case ToolResult::kMissing:
            throw Error("debuginfod-find is not on the PATH; install the package debuginfod");
        case ToolResult::kAbandoned: throw Error("the download was interrupted");
        case ToolResult::kFailed: break;
    }
    // The second is for a file above DEBUGINFOD_MAXSIZE.
    if (failure == "No such file or directory" || failure == "File too large") return {};
    throw Error("the servers in DEBUGINFOD_URLS cannot be asked: {}", failure);
}

}  // namespace memreel::symbols
