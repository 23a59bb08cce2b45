// The wrapped functions that need more than a jump to their hook.

#include <spawn.h>
#include <unistd.h>

#include <string_view>

#include "memreel/memreel.h"
#include "recorder/attributes.hpp"
#include "ring/page.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
decltype(execve) __real_execve;
decltype(posix_spawn) __real_posix_spawn, __real_posix_spawnp;
decltype(dlsym) __real_dlsym;
void* __real_valloc(size_t size);
[[gnu::weak]] void* __real_pvalloc(size_t size);

extern const memreel_recorder memreel_recorder_1, memreel_recorder_2;
int memreel_session_begin();
int memreel_session_end();
}
// NOLINTEND(readability-identifier-naming)

namespace {

using Strings = char* const*;

// musl's posix_spawnp calls posix_spawn, whose child calls execve, on a stack that is too small for a hook.
// The child has its parent's thread storage.
constinit thread_local bool is_spawning = false;

template <class... Arguments>
int spawn_once(decltype(posix_spawn)& hook, decltype(posix_spawn)& real, Arguments... arguments) {
    if (is_spawning) return real(arguments...);
    is_spawning = true;
    const int error = hook(arguments...);
    is_spawning = false;
    return error;
}

}  // namespace

extern "C" {

MEMREEL_HIDDEN int memreel_filter_execve(const char* file, Strings arguments, Strings environment) {
    return (is_spawning ? __real_execve : execve)(file, arguments, environment);
}

MEMREEL_HIDDEN int memreel_filter_spawn(pid_t* child, const char* file,
                                        const posix_spawn_file_actions_t* actions,
                                        const posix_spawnattr_t* attributes, Strings arguments,
                                        Strings environment) {
    return spawn_once(posix_spawn, __real_posix_spawn, child, file, actions, attributes, arguments,
                      environment);
}

MEMREEL_HIDDEN int memreel_filter_spawnp(pid_t* child, const char* file,
                                         const posix_spawn_file_actions_t* actions,
                                         const posix_spawnattr_t* attributes, Strings arguments,
                                         Strings environment) {
    return spawn_once(posix_spawnp, __real_posix_spawnp, child, file, actions, attributes, arguments,
                      environment);
}

// memreel.h finds the recorder with dlsym, which knows no symbol of a static program.
MEMREEL_HIDDEN const void* memreel_find_export(void* library, const char* text) {
    const std::string_view name = library == RTLD_DEFAULT ? text : "";
    if (name == "memreel_recorder_1") return &memreel_recorder_1;
    if (name == "memreel_recorder_2") return &memreel_recorder_2;
    if (name == "memreel_session_begin") return reinterpret_cast<void*>(&memreel_session_begin);
    if (name == "memreel_session_end") return reinterpret_cast<void*>(&memreel_session_end);
    return __real_dlsym(library, text);
}

// musl and jemalloc have no pvalloc. Asking for it would bring glibc's allocator in beside the latter.
MEMREEL_HIDDEN void* memreel_any_pvalloc(size_t size) {
    if (__real_pvalloc != nullptr) return __real_pvalloc(size);
    const size_t bytes = memreel::ring::round_up_to_page(size);
    return __real_valloc(bytes < size ? size : bytes);
}

}  // extern "C"
