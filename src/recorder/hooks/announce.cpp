#include "recorder/hooks/announce.hpp"

#include <unistd.h>

#include "recorder/linking/libc.hpp"
#include "recorder/session/channel/connection.hpp"
#include "recorder/session/environment.hpp"
#include "recorder/session/reentrancy_guard.hpp"

namespace memreel::recorder {
namespace {

using ring::SkipReason;

// In another network namespace, the test also has the collector listen there, which the new image could not.
SkipReason find_skip_reason(Launch launch) {
    // The test takes a descriptor. Other threads would see it, and one that forks would pass it on.
    const bool is_spared =
        launch == Launch::kSpawn && !is_single_threaded() && is_in_first_network(Session::bell());
    if (!is_spared && collector_is_unreachable(Session::bell())) return SkipReason::kCollectorUnreachable;
    return SessionAddress::get().recorder_is_unreadable() ? SkipReason::kRecorderUnreadable
                                                          : SkipReason::kNone;
}

// A child that has not connected yet does so to announce a program, or counts as lost.
bool may_announce() { return session.epoch() == 0 || session.control() != nullptr; }

bool announce_if_executable(std::string_view folder, std::string_view file, Program& program) {
    auto& path = program.path;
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
        guard->ring.write_with_text(Kind::kExec, 0, {static_cast<Word>(find_skip_reason(program.launch))},
                                    {path.data()});
    return true;
}

bool find_and_announce(const char* file, Search search, Program& program) {
    if (search == Search::kNo || std::strchr(file, '/') != nullptr)
        return announce_if_executable("", file, program);
    const char* path = find_variable(environ, "PATH");
    // Without the variable, libc searches these.
    for (const char* folders = path != nullptr ? path : "/bin:/usr/bin"; folders != nullptr;) {
        const char* end = strchrnul(folders, ':');
        if (announce_if_executable({folders, end}, file, program)) return true;
        folders = *end == ':' ? end + 1 : nullptr;
    }
    return false;
}

}  // namespace

Program announce(const char* file, Search search, Launch launch) {
    Program program{launch};
    program.exists = file != nullptr && may_announce() && find_and_announce(file, search, program);
    return program;
}

Program announce_unnamed() {
    if (!may_announce()) return {};
    if (const ReentrancyGuard guard; guard) find_skip_reason(Launch::kExec);
    return {.exists = true};
}

}  // namespace memreel::recorder
