#include <filesystem>

#include "query/processes/relatives.hpp"
#include "server/describe.hpp"
#include "server/routes.hpp"

namespace memreel::server {

// The trace of the recording's first process, or null if it is not in the folder.
Json origin_route(const Request& request) {
    using enum query::Candidates;
    for (const query::Candidates candidates : {kNamedLikeTraces, kOtherFiles}) {
        const query::Relatives relatives =
            query::find_relatives(request.trace(), candidates, request.progress());
        for (const auto& [path, process] : relatives.found) {
            if (process.start == StartKind::kLaunch)
                return Json::object({{"trace", std::filesystem::path(path).filename().string()}});
        }
    }
    return {};
}

}  // namespace memreel::server
