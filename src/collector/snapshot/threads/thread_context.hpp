#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace memreel::collector {

// Where one thread keeps its pointers.
struct ThreadContext {
    uint32_t id = 0;
    std::string name;
    // The lowest address that is in use on its stack. Each of the two is 0 if unknown.
    uint64_t stack_pointer = 0;
    uint64_t thread_pointer = 0;
    std::vector<uint64_t> registers;
};

}  // namespace memreel::collector
