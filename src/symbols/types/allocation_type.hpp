#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "symbols/types/layout.hpp"

namespace memreel::symbols {

// One function on the stack of an allocation.
struct AllocatingCall {
    ProgramTypes::Call call;
    bool is_wrapper = false;  // it only passes the request on, as the functions of a container do
    std::string_view file;
    uint32_t line = 0;
};

// The sizes of the blocks that one stack has allocated.
struct BlockSizes {
    uint64_t divisor = 0;  // their greatest common one
    uint64_t largest = 0;
};

// Tells from the code that allocated a block what the block is, for those that no typed pointer leads to:
// leaks, and what hangs from a stack or a void*. `next_call` yields the stack from the inside, and nothing
// at a function without debug information. A type is accepted only if it agrees with the sizes.
Layout allocation_type(ProgramTypes& types, Layouts& layouts, BlockSizes sizes,
                       const std::function<std::optional<AllocatingCall>()>& next_call);

}  // namespace memreel::symbols
