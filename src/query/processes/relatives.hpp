#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "query/seek/progress.hpp"
#include "store/trace.hpp"

namespace memreel::query {

// The other files of a trace's recording. They are told by the recording's id in their first section, so
// they may have any name, but they must lie in the same folder.
struct Relatives {
    struct Found {
        std::string path;
        Process process;
    };

    std::vector<Found> found;           // in order of path; a trace that was copied is found twice
    std::vector<std::string> problems;  // with files that are named like a child's trace and cannot be read
};

// Looking into every file of a large folder takes long, so those with other names are a second step.
enum class Candidates : uint8_t { kNamedLikeTraces, kOtherFiles };

Relatives find_relatives(const store::Trace& trace, Candidates candidates, const Progress& progress = {});

struct FolderChoice {
    std::string path;
    size_t recordings = 0;  // in the folder
};

// The trace of the first process of the recording that began last. An Error if the folder has no trace.
FolderChoice first_trace_in(const std::string& folder);

// The trace of the process that `child` forked from. An Error if it is not in the folder.
std::unique_ptr<store::Trace> open_parent(const store::Trace& child);

}  // namespace memreel::query
