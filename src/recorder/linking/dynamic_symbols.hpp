#pragma once

// Finds exported functions in the loaded modules. dlsym would do, but it may allocate, which cannot
// be served before malloc has been found, and it clears the program's pending dlerror().

#include <cstdint>

namespace memreel::recorder {

struct Definition {
    void* address = nullptr;
    const void* module = nullptr;  // the same for two definitions of one module
};

enum class Among : uint8_t { kBeforeRecorder, kAfterRecorder };

// Whether the recorder was loaded into a running program, rather than preloaded. It is then the last module,
// but counts as if it came right after the executable.
bool was_loaded_late();

// The first definition in load order. Its address is null if there is none.
Definition find_definition(const char* name, Among among = Among::kAfterRecorder);
bool module_defines(const void* module, const char* name);

// Whether the program has no other malloc than that of its C library.
bool malloc_is_libcs();

}  // namespace memreel::recorder
