#pragma once

#include <optional>

#include "recorder/unwind/eh_frame.hpp"
#include "recorder/unwind/stack_memory.hpp"

namespace memreel::recorder {

// Knows the operations that compilers, libc and hand-written assembly use in call frame tables.
// `first` is pushed before it starts. There is no result if it needs a register that is unknown.
std::optional<uint64_t> evaluate(DwarfReader code, uint64_t first, const Registers& registers,
                                 StackMemory& memory);

}  // namespace memreel::recorder
