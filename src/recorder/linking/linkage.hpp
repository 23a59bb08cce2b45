#pragma once

// How the program is put together. A loader has done that for a dynamic program (dynamic_linkage.cpp). In a
// static one the recorder is a part of the executable, and describes it in the same terms (static/).

#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <ctime>
#include <span>

#include "recorder/libc/c_library.hpp"

namespace memreel::recorder {

struct Linkage {
    const CLibrary* libc;
    bool is_static;
    // The list of modules that the loader keeps for debuggers. The executable comes first.
    const r_debug* modules;
    std::span<const Elf64_Phdr> executable_segments;
    // Of the main thread. It points to the count of arguments, above which are they and the environment.
    uint64_t first_stack_pointer;

    // libc's own functions. The program's may be those of a sanitizer, which allocates before it can serve
    // them, or a clock that lies.
    int (*iterate)(int (*visit)(dl_phdr_info*, size_t, void*), void* context);
    int (*read_clock)(clockid_t clock, timespec* time);
    // `_dl_find_object`, which glibc has from 2.35, or null.
    int (*find_object)(void* address, dl_find_object* result);
};

// The first call comes before any second thread, at the latest from the recorder's constructors.
const Linkage& linkage();

inline const CLibrary& c_library() { return *linkage().libc; }
inline const r_debug& module_list() { return *linkage().modules; }

// The main thread's stack, which grows on demand. If it passes this size, its deeper frames count as a
// fiber's.
inline StackBounds first_stack() {
    constexpr uint64_t kMaxBytes = uint64_t{1} << 30;
    return {linkage().first_stack_pointer - kMaxBytes, linkage().first_stack_pointer};
}

// The program's arguments, which end with null.
inline char** first_arguments() { return reinterpret_cast<char**>(linkage().first_stack_pointer) + 1; }

}  // namespace memreel::recorder
