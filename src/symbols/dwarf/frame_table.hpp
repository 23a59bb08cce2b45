#pragma once

#include <string>

#include "symbols/module_symbols.hpp"

namespace memreel::symbols {

// What a module's files tell of how to unwind code for which the recorder finds no table in memory.
struct FrameTable {
    // Its .debug_frame, and its .eh_frame if the linker has made no index of that, as with musl-gcc. The form
    // is that of ring::FrameTableEntry. Empty if there is nothing that can be read.
    std::string bytes;
    // Go's code always does. Its .debug_frame is of no use, as that does not follow a switch of stacks.
    bool keeps_frame_pointers = false;
};

FrameTable read_frame_table(const ModuleQuery& query);

}  // namespace memreel::symbols
