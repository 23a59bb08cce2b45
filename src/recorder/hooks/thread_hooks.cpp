// Starting and joining threads. libc maps their stacks without going through mmap's hook, so these hooks
// work out where the stacks are.

#include <pthread.h>

#include "recorder/linking/linkage.hpp"
#include "recorder/linking/next.hpp"
#include "recorder/safe_read.hpp"
#include "recorder/session/reentrancy_guard.hpp"

using namespace memreel::recorder;

namespace {

constinit Next<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)> next_create{"pthread_create"};
constinit Next<int(pthread_t, void**)> next_join{"pthread_join"};
constinit Next<int(const pthread_attr_t*, size_t*)> next_stack_size{"pthread_attr_getstacksize"};
constinit Next<int(const pthread_attr_t*, void**, size_t*)> next_stack{"pthread_attr_getstack"};

// A forked child may inherit the loader's lock held.
[[gnu::constructor]] void look_up_early() {
    [](auto&... functions) { (functions.get(), ...); }(next_create, next_join, next_stack_size, next_stack);
}

size_t stack_size_of(const pthread_attr_t* attributes) {
    // Zeroed attributes stand for the default size. With musl they give 0, which is near enough.
    const pthread_attr_t defaults{};
    size_t size = 0;
    next_stack_size(attributes != nullptr ? attributes : &defaults, &size);
    return size;
}

// glibc keeps the top of a stack that the program provides, and gives back the top less the size. musl
// fails if there is none.
bool provides_stack(const pthread_attr_t* attributes) {
    void* bottom = nullptr;
    size_t size = 0;
    return attributes != nullptr && next_stack(attributes, &bottom, &size) == 0 &&
           reinterpret_cast<uint64_t>(bottom) + size != 0;
}

}  // namespace

extern "C" {

MEMREEL_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                                  void* argument) noexcept {
    // Before glibc 2.34, a program without libpthread can get here only through a weak symbol.
    if (next_create.get() == nullptr) return ENOSYS;
    // The attributes too may be gone once the thread runs.
    const size_t size = stack_size_of(attributes);
    const bool is_provided = provides_stack(attributes);
    int error = next_create(thread, attributes, run, argument);
    if (error == EAGAIN && make_room_for_program(size))
        error = next_create(thread, attributes, run, argument);
    if (error != 0 || is_provided) return error;
    if (const ReentrancyGuard guard; guard) {
        // The new thread may already have freed the memory that holds its id.
        uint64_t id = 0;
        if (!read_safely(reinterpret_cast<uint64_t>(thread), id)) return 0;
        if (const auto [floor, top] = c_library().new_stack(id, size); floor != top)
            guard->ring.write(Kind::kStackMapped, guard->stack_of(Caller::here()), floor, top - floor);
    }
    return 0;
}

// Another thread may be given the stack before the end is recorded, so this has an intent, as mremap has.
MEMREEL_EXPORT int pthread_join(pthread_t thread, void** result) {
    if (next_join.get() == nullptr) return ENOSYS;
    if (const ReentrancyGuard guard; guard) guard->ring.write(Kind::kRemapIntent, 0);
    const int error = next_join(thread, result);
    if (error == 0) record(Kind::kStackJoined, Word{thread});
    return error;
}

}  // extern "C"
