#pragma once

#include <unistd.h>

#include <cstdint>

// Only glibc has it.
extern "C" [[gnu::weak]] void* __libc_stack_end;

namespace memreel::recorder {

// See Linkage::first_stack_pointer. To be called before the program can have changed its environment.
inline uint64_t find_first_stack_pointer() {
    if (&__libc_stack_end != nullptr) return reinterpret_cast<uint64_t>(__libc_stack_end);
    //   | count | the arguments | null | the environment |
    const auto* word = reinterpret_cast<const uint64_t*>(environ) - 2;
    for (uint64_t count = 0; *word != count; ++count) --word;
    return reinterpret_cast<uint64_t>(word);
}

}  // namespace memreel::recorder
