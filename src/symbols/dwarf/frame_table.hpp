#pragma once

#include <string>

#include "symbols/module_symbols.hpp"

namespace memreel::symbols {

// What a module's files tell of how to unwind code that has no .eh_frame.
struct FrameTable {
    // Its .debug_frame, as ring::FrameTableEntry describes. Empty if there is none that can be read.
    std::string bytes;
    // Go's code always does. Its .debug_frame is of no use, as that does not follow a switch of stacks.
    bool keeps_frame_pointers = false;
};

FrameTable read_frame_table(const ModuleQuery& query);

}  // namespace memreel::symbols
