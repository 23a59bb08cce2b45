#include "recorder/runtimes/perf_map.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "recorder/system.hpp"

namespace memreel::recorder {
namespace {

constinit std::atomic<long> noted_pid;
constinit std::atomic<uint64_t> stale_state;

// A number that changes when the file does, or 0 if there is none.
uint64_t perf_map_state(long pid) {
    std::array<char, 32> path{"/tmp/perf-"};
    std::ranges::copy(".map", std::to_chars(&path[10], &path[24], pid).ptr);
    struct stat status {};
    // Nearly always there is no file, and more sandboxes allow the first call than the second.
    if (check_access(path.data(), R_OK) != 0 ||
        system_call(SYS_newfstatat, AT_FDCWD, path.data(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(status.st_mode)) {
        return 0;
    }
    uint64_t state = status.st_ino;
    for (const int64_t part : {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec})
        state = state * 0x9e3779b97f4a7c15 + part;
    return state | 1;
}

}  // namespace

void note_stale_perf_map() {
    const long pid = system_call(SYS_getpid);
    stale_state = perf_map_state(pid);
    noted_pid = pid;
}

bool has_fresh_perf_map() {
    const long pid = system_call(SYS_getpid);
    // This is before the recorder's constructor, or in a child that was made without libc's fork.
    if (noted_pid != pid) return note_stale_perf_map(), false;
    const uint64_t state = perf_map_state(pid);
    return state != 0 && state != stale_state;
}

}  // namespace memreel::recorder
