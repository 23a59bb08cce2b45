#include "recorder/static/wrappers.hpp"

#include <algorithm>

#include "recorder/arch/wrapper.hpp"
#include "recorder/linking/linkage.hpp"

// Each row has the function, its flag, its hook and the real function. All real functions become part of the
// program, so each must be in every version of both C libraries.
// clang-format off
#define SAME(row, name, flag) row(name, flag, name, __real_##name)
#define WRAPPED(row)                                                    \
    SAME(row, malloc, memreel_hooks_allocator)                          \
    SAME(row, free, memreel_hooks_allocator)                            \
    SAME(row, calloc, memreel_hooks_allocator)                          \
    SAME(row, realloc, memreel_hooks_allocator)                         \
    SAME(row, memalign, memreel_hooks_allocator)                        \
    SAME(row, aligned_alloc, memreel_hooks_allocator)                   \
    SAME(row, posix_memalign, memreel_hooks_allocator)                  \
    SAME(row, valloc, memreel_hooks_allocator)                          \
    row(pvalloc, memreel_hooks_allocator, pvalloc, memreel_any_pvalloc) \
    SAME(row, execl, memreel_hooks_launchers)                           \
    SAME(row, execlp, memreel_hooks_launchers)                          \
    SAME(row, execle, memreel_hooks_launchers)                          \
    SAME(row, execv, memreel_hooks_launchers)                           \
    SAME(row, execvp, memreel_hooks_launchers)                          \
    SAME(row, execvpe, memreel_hooks_launchers)                         \
    SAME(row, system, memreel_hooks_launchers)                          \
    SAME(row, popen, memreel_hooks_launchers)                           \
    row(execve, memreel_hooks_rest, memreel_filter_execve, __real_execve) \
    row(posix_spawn, memreel_hooks_rest, memreel_filter_spawn, __real_posix_spawn) \
    row(posix_spawnp, memreel_hooks_rest, memreel_filter_spawnp, __real_posix_spawnp) \
    row(dlsym, memreel_hooks_rest, memreel_find_export, __real_dlsym)   \
    row(mmap64, memreel_hooks_rest, mmap, __real_mmap)                  \
    SAME(row, mmap, memreel_hooks_rest)                                 \
    SAME(row, munmap, memreel_hooks_rest)                               \
    SAME(row, mremap, memreel_hooks_rest)                               \
    SAME(row, madvise, memreel_hooks_rest)                              \
    SAME(row, mprotect, memreel_hooks_rest)                             \
    SAME(row, sbrk, memreel_hooks_rest)                                 \
    SAME(row, brk, memreel_hooks_rest)                                  \
    SAME(row, shmat, memreel_hooks_rest)                                \
    SAME(row, shmdt, memreel_hooks_rest)                                \
    SAME(row, fexecve, memreel_hooks_rest)                              \
    SAME(row, pthread_create, memreel_hooks_rest)                       \
    SAME(row, pthread_join, memreel_hooks_rest)                         \
    SAME(row, pthread_setname_np, memreel_hooks_rest)                   \
    SAME(row, clone, memreel_hooks_rest)                                \
    SAME(row, mlockall, memreel_hooks_rest)                             \
    SAME(row, prctl, memreel_hooks_rest)                                \
    SAME(row, syscall, memreel_hooks_rest)                              \
    SAME(row, sigaction, memreel_hooks_rest)                            \
    SAME(row, signal, memreel_hooks_rest)                               \
    SAME(row, __sysv_signal, memreel_hooks_rest)                        \
    SAME(row, exit, memreel_hooks_rest)                                 \
    SAME(row, _exit, memreel_hooks_rest)                                \
    SAME(row, _Exit, memreel_hooks_rest)
// clang-format on

asm(WRAPPED(MEMREEL_WRAPPER));

// NOLINTBEGIN(readability-identifier-naming)
#define DECLARE(name, flag, hook, real)                   \
    extern char real_of_##name[] asm(#real);              \
    extern char wrapper_of_##name[] asm("__wrap_" #name); \
    extern MEMREEL_HIDDEN char own_wrapper_of_##name[] asm("memreel_wrapper_" #name);
WRAPPED(DECLARE)
// NOLINTEND(readability-identifier-naming)

// They are set before any second thread.
extern "C" {
[[gnu::used]] MEMREEL_HIDDEN bool memreel_hooks_allocator = false;
[[gnu::used]] MEMREEL_HIDDEN bool memreel_hooks_launchers = false;
[[gnu::used]] MEMREEL_HIDDEN bool memreel_hooks_rest = false;
}

namespace memreel::recorder {
namespace {

struct Wrapped {
    std::string_view name;
    const bool* flag;
    void* real;
    const void* wrapper;
    const void* own_wrapper;
};

#define DESCRIBE(name, flag, hook, real) \
    {#name, &(flag), real_of_##name, wrapper_of_##name, own_wrapper_of_##name},
constinit const Wrapped kWrapped[] = {WRAPPED(DESCRIBE)};

bool program_wraps(bool of_allocator) {
    return std::ranges::any_of(kWrapped, [&](const Wrapped& function) {
        // The compiler takes two names for two addresses.
        const void* volatile wrapper = function.wrapper;
        return (function.flag == &memreel_hooks_allocator) == of_allocator && wrapper != function.own_wrapper;
    });
}

}  // namespace

void turn_on_hooks(bool with_allocator) {
    memreel_hooks_allocator = with_allocator;
    // musl builds them on the public execve and posix_spawn, whose hooks are then enough.
    memreel_hooks_launchers = &c_library() != &kMusl;
    memreel_hooks_rest = true;
}

bool program_wraps_allocator() { return program_wraps(true); }
bool program_wraps_another() { return program_wraps(false); }

void* find_wrapped(std::string_view name) {
    const Wrapped* found = std::ranges::find(kWrapped, name, &Wrapped::name);
    return found != std::end(kWrapped) ? found->real : nullptr;
}

}  // namespace memreel::recorder
