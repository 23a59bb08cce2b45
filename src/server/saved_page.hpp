// `export --format html`: the viewer's parts and some of its answers, in one file that needs no server.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "query/seek/progress.hpp"

namespace memreel::server {

struct SavedPageOptions {
    std::string path;
    std::optional<std::string> at;  // one more moment that gets a flame graph
    std::string heap;
    std::vector<std::string> source_roots;  // without any, the page has no source text
};

// The text is under 5 MB for any trace: what does not fit is pruned, the smallest first.
std::string saved_page(const SavedPageOptions& options, const query::Progress& progress = {});

}  // namespace memreel::server
