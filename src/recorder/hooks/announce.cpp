#include "recorder/hooks/announce.hpp"

#include <unistd.h>

#include "recorder/linking/libc.hpp"
#include "recorder/session/channel/connection.hpp"
#include "recorder/session/environment.hpp"
#include "recorder/session/reentrancy_guard.hpp"

namespace memreel::recorder {
namespace {

using ring::SkipReason;

SkipReason find_skip_reason(Launch launch) {
    if (SessionAddress::get().recorder_is_unreadable()) return SkipReason::kRecorderUnreadable;
    // The test takes a descriptor. Other threads would see it, and one that forks would pass it on.
    if (launch == Launch::kSpawn && !is_single_threaded()) return SkipReason::kNone;
    return collector_is_unreachable() ? SkipReason::kCollectorUnreachable : SkipReason::kNone;
}

bool announce_if_executable(std::string_view folder, std::string_view file, Launch launch) {
    std::array<char, 1024> path;
    char* end = path.data();
    if (!(folder.empty() ? file : folder).starts_with('/')) {
        const long size = system_call(SYS_getcwd, path.data(), path.size());
        if (size <= 0) return false;
        end += size;
        end[-1] = '/';
    }
    if (folder.size() + file.size() + 2 > static_cast<size_t>(path.end() - end)) return false;
    end = std::ranges::copy(folder, end).out;
    if (!folder.empty()) *end++ = '/';
    *std::ranges::copy(file, end).out = '\0';
    if (check_access(path.data(), X_OK) != 0) return false;
    if (const ReentrancyGuard guard; guard)
        guard->ring.write_with_text(Kind::kExec, 0, {static_cast<Word>(find_skip_reason(launch))},
                                    {path.data()});
    return true;
}

}  // namespace

bool announce(const char* file, Search search, Launch launch) {
    // A child that has not connected yet does so for this, or counts as lost.
    if (file == nullptr || (session.epoch() != 0 && session.control() == nullptr)) return false;
    if (search == Search::kNo || std::strchr(file, '/') != nullptr)
        return announce_if_executable("", file, launch);
    const char* path = find_variable(environ, "PATH");
    // Without the variable, libc searches these.
    for (const char* folders = path != nullptr ? path : "/bin:/usr/bin"; folders != nullptr;) {
        const char* end = strchrnul(folders, ':');
        if (announce_if_executable({folders, end}, file, launch)) return true;
        folders = *end == ':' ? end + 1 : nullptr;
    }
    return false;
}

}  // namespace memreel::recorder
