#pragma once

// Reading memory that may not be mapped.

#include <cstddef>
#include <cstdint>

namespace memreel::recorder {

// Whether the 8 bytes at the address could be read a moment ago.
bool is_readable(uint64_t address);

// False if any of the bytes cannot be read. The kernel does the copying, so another thread may unmap them
// meanwhile. Where a sandbox rules that out, the pages are tested first, which leaves a short race.
bool copy_safely(void* to, uint64_t from, size_t bytes);

// Whether the process started under a seccomp filter. The recorder cannot read such a filter, which may well
// kill for the call that copies memory, as that is a debugger's. The first call must come before the program
// installs a filter of its own, and before it starts a thread.
bool has_unknown_filter();

template <class T>
bool read_safely(uint64_t address, T& value) {
    return copy_safely(&value, address, sizeof value);
}

}  // namespace memreel::recorder
