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

// The first definition in load order. Its address is null if there is none.
Definition find_definition(const char* name, Among among = Among::kAfterRecorder);
bool module_defines(const void* module, const char* name);

}  // namespace memreel::recorder
