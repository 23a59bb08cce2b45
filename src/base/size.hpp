#pragma once

#include <cstdint>
#include <string_view>

namespace memreel::inline base {

// Parses a size such as `4096`, `64k`, `1.5MiB` or `2 GB`, in any letter case. `k`, `M` and `KiB` are powers
// of 1024, while `kB` and `MB` are powers of 1000. A fraction of a byte is dropped.
uint64_t parse_size(std::string_view text);

}  // namespace memreel::inline base
