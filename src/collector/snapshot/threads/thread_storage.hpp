#pragma once

#include <cstdint>

namespace memreel::collector {

// The thread-local variables of one module, of which each thread has a copy.
struct StorageBlock {
    uint64_t bytes = 0;  // a multiple of the alignment
    uint64_t alignment = 1;

    // With the most padding that the loader may put before it.
    uint64_t padded_bytes() const { return bytes == 0 ? 0 : bytes + alignment - 1; }
};

// The loader keeps at most this much room for the variables of libraries that come later.
inline constexpr uint64_t kSpareStorageBytes = 4096;

}  // namespace memreel::collector
