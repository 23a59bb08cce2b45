#pragma once

// debuginfod serves debug files by build id, and its clients share one cache. The downloads are left to
// elfutils' own client, the program debuginfod-find.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace memreel::symbols {

// The folders in which the cache may be. It has a debug file at FOLDER/BUILD_ID/debuginfo.
std::vector<std::string> debuginfod_caches();

// Whether DEBUGINFOD_URLS names any.
bool has_debuginfod_servers();

// Downloads a debug file into the cache, and returns its path. That is empty if no server has the file.
// `progress` is called several times a second with the fraction that has arrived. If it returns false, the
// download is abandoned. Throws then, and if the servers cannot be asked.
std::string download_debug_file(std::string_view build_id, const std::function<bool(double)>& progress);

}  // namespace memreel::symbols
