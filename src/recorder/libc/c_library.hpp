#pragma once

// All that the recorder does differently with glibc and with musl.
//
// One file serves both, and chooses when it starts. With a file for each, whoever runs a program would have
// to choose, and a launcher that bypasses libc's exec would pass on the wrong one. musl's loader takes a need
// for libc.so.6 as a need for itself and ignores symbol versions, and the two libraries agree on the types
// and constants that the recorder uses. So the recorder imports only what both have, and looks up the rest.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "recorder/attributes.hpp"
#include "recorder/unwind/stack_memory.hpp"

namespace memreel::recorder {

struct CLibrary {
    using Handler = void();
    // The status is missing if libc does not tell it.
    using ExitHandler = void(std::optional<int> status);

    // glibc's loader is a module of its own, which allocates with the program's malloc and unloads libraries.
    // musl's is a part of libc, and does neither.
    bool has_separate_loader;
    // musl is built without them.
    bool has_unwind_tables;
    // The most stack that start-up and exit take together, up to the call of an ExitHandler. If main is still
    // there, and has called a function of libc that exits, such as err, it is more.
    uint64_t max_stack_without_main;

    // Looks up what the functions below need. It is called before any second thread.
    void (*prepare)();
    // The stack that the calling thread was started on. It is safe inside malloc.
    StackBounds (*own_stack)();
    // The stack that pthread_create has just mapped, for a request of `size` bytes. `thread` is the
    // pthread_t. Both ends are 0 if the stack cannot be found, as when the thread has ended already.
    StackBounds (*new_stack)(uint64_t thread, size_t size);
    // As pthread_atfork.
    int (*watch_forks)(Handler* before, Handler* in_parent, Handler* in_child);
    // Has the handler run after every destructor. To be called once, from a constructor of the recorder.
    int (*watch_exit)(ExitHandler* handler);
};

extern MEMREEL_HIDDEN const CLibrary kGlibc;
extern MEMREEL_HIDDEN const CLibrary kMusl;

}  // namespace memreel::recorder
