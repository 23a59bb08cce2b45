// Every way to run another program. Each makes sure that the new image is recorded too, and tells the
// collector which file it is, so that one which cannot be recorded is named.

#include <alloca.h>
#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "recorder/hooks/announce.hpp"
#include "recorder/linking/next.hpp"
#include "recorder/session/environment.hpp"
#include "recorder/session/last_sample.hpp"
#include "recorder/system.hpp"

using namespace memreel::recorder;

namespace {

using Strings = char* const*;
using Spawn = int(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*, Strings,
                  Strings);

constinit Next<int(const char*, Strings, Strings)> next_execve{"execve"};
constinit Next<int(const char*, Strings, Strings)> next_execvpe{"execvpe"};
constinit Next<int(int, Strings, Strings)> next_fexecve{"fexecve"};
constinit Next<int(int, const char*, Strings, Strings, int)> next_execveat{"execveat"};
constinit Next<Spawn> next_spawn{"posix_spawn"};
constinit Next<Spawn> next_spawnp{"posix_spawnp"};
constinit Next<Spawn> next_pidfd_spawn{"pidfd_spawn"};
constinit Next<Spawn> next_pidfd_spawnp{"pidfd_spawnp"};
constinit Next<int(const char*)> next_system{"system"};
constinit Next<FILE*(const char*, const char*)> next_popen{"popen"};

// These are called in forked children, which may inherit the loader's lock held.
[[gnu::constructor]] void look_up_early() {
    [](auto&... functions) { (functions.get(), ...); }(next_execve, next_execvpe, next_fexecve, next_execveat,
                                                       next_spawn, next_spawnp, next_pidfd_spawn,
                                                       next_pidfd_spawnp, next_system, next_popen);
}

// `run` gives 0 for success, if it returns at all.
template <class Run>
int follow(const Program& program, Strings environment, Run run) {
    if (program.exists && program.launch == Launch::kExec) wait_for_last_sample(std::nullopt);
    FollowedEnvironment followed(environment, program);
    const int result =
        run(followed.build(static_cast<char**>(alloca(followed.room_needed() * sizeof(char*)))));
    if (result != 0) followed.cancel();
    return result;
}

int exec(const char* file, Search search, Strings arguments, Strings environment) {
    auto& next = search == Search::kPath ? next_execvpe : next_execve;
    return follow(announce(file, search), environment,
                  [&](Strings followed) { return next(file, arguments, followed); });
}

// `child` receives a process id or a descriptor, which are both an int.
int spawn(Next<Spawn>& next, Search search, int* child, const char* file,
          const posix_spawn_file_actions_t* actions, const posix_spawnattr_t* attributes, Strings arguments,
          Strings environment) {
    // glibc has pidfd_spawn from 2.39. It fails so on an older kernel too, so its callers are prepared.
    if (next.get() == nullptr) return ENOSYS;
    return follow(announce(file, search, Launch::kSpawn), environment, [&](Strings followed) {
        return next(child, file, actions, attributes, arguments, followed);
    });
}

enum class Environment : bool { kCurrent, kAfterArguments };

int exec_list(const char* file, Search search, Environment which, const char* first, va_list rest) {
    va_list counting;
    va_copy(counting, rest);
    size_t count = 1;
    for (const char* argument = first; argument != nullptr; argument = va_arg(counting, const char*)) ++count;
    va_end(counting);
    auto** arguments = static_cast<char**>(alloca(count * sizeof(char*)));
    arguments[0] = const_cast<char*>(first);
    for (size_t i = 1; i < count; ++i) arguments[i] = va_arg(rest, char*);
    return exec(file, search, arguments, which == Environment::kCurrent ? environ : va_arg(rest, Strings));
}

// system and popen pass on `environ`, so a cleared one is swapped for the length of the call. Another
// thread may copy the pointer meanwhile, which is why the memory is never given back.
template <class Run>
auto follow_shell(Run run) {
    char** original = environ;
    const FollowedEnvironment followed(original, announce("/bin/sh", Search::kNo, Launch::kSpawn));
    if (followed.room_needed() == 0) return run();
    static constinit char** room = nullptr;
    static constinit size_t room_size = 0;
    if (room_size < followed.room_needed()) {
        auto** larger = static_cast<char**>(map_private(2 * followed.room_needed() * sizeof(char*)));
        if (larger == nullptr) return run();
        room = larger;
        room_size = 2 * followed.room_needed();
    }
    char** swapped = environ = followed.build(room);
    const auto result = run();
    if (environ == swapped) environ = original;
    return result;
}

}  // namespace

#define EXEC_LIST(name, search, environment)                                     \
    MEMREEL_EXPORT int name(const char* file, const char* first, ...) noexcept { \
        va_list rest;                                                            \
        va_start(rest, first);                                                   \
        const int result = exec_list(file, search, environment, first, rest);    \
        va_end(rest);                                                            \
        return result;                                                           \
    }

#define SPAWN(name, next, search)                                                                          \
    MEMREEL_EXPORT int name(int* child, const char* file, const posix_spawn_file_actions_t* actions,       \
                            const posix_spawnattr_t* attributes, Strings arguments, Strings environment) { \
        return spawn(next, search, child, file, actions, attributes, arguments, environment);              \
    }

extern "C" {

EXEC_LIST(execl, Search::kNo, Environment::kCurrent)
EXEC_LIST(execlp, Search::kPath, Environment::kCurrent)
EXEC_LIST(execle, Search::kNo, Environment::kAfterArguments)

MEMREEL_EXPORT int execv(const char* file, Strings arguments) noexcept {
    return exec(file, Search::kNo, arguments, environ);
}

MEMREEL_EXPORT int execvp(const char* file, Strings arguments) noexcept {
    return exec(file, Search::kPath, arguments, environ);
}

MEMREEL_EXPORT int execve(const char* file, Strings arguments, Strings environment) noexcept {
    return exec(file, Search::kNo, arguments, environment);
}

MEMREEL_EXPORT int execvpe(const char* file, Strings arguments, Strings environment) noexcept {
    return exec(file, Search::kPath, arguments, environment);
}

MEMREEL_EXPORT int fexecve(int file, Strings arguments, Strings environment) noexcept {
    return follow(announce_unnamed(), environment,
                  [&](Strings followed) { return next_fexecve(file, arguments, followed); });
}

MEMREEL_EXPORT int execveat(int folder, const char* file, Strings arguments, Strings environment,
                            int flags) noexcept {
    return follow(folder == AT_FDCWD ? announce(file, Search::kNo) : announce_unnamed(), environment,
                  [&](Strings followed) {
                      if (next_execveat.get() != nullptr)
                          return next_execveat(folder, file, arguments, followed, flags);
                      // glibc has the function from 2.34. The call returns only if it fails.
                      errno = static_cast<int>(
                          -raw_system_call(SYS_execveat, folder, file, arguments, followed, flags));
                      return -1;
                  });
}

SPAWN(posix_spawn, next_spawn, Search::kNo)
SPAWN(posix_spawnp, next_spawnp, Search::kPath)
SPAWN(pidfd_spawn, next_pidfd_spawn, Search::kNo)
SPAWN(pidfd_spawnp, next_pidfd_spawnp, Search::kPath)

MEMREEL_EXPORT int system(const char* command) {
    return follow_shell([=] { return next_system(command); });
}

MEMREEL_EXPORT FILE* popen(const char* command, const char* mode) {
    return follow_shell([=] { return next_popen(command, mode); });
}

}  // extern "C"
