#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace memreel::inline model {

struct SourceLocation {
    std::string function;  // demangled
    std::string file;      // empty if unknown
    uint32_t line = 0;

    bool operator==(const SourceLocation&) const = default;
};

// What one code address means: the real function first, then each function inlined into it.
// Empty if the address has no symbol.
using InlineChain = std::vector<SourceLocation>;

}  // namespace memreel::inline model
