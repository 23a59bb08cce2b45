#pragma once

// Where libdw begins to walk a stack. Each processor has a folder that implements this.

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "collector/attach/target_memory.hpp"

namespace memreel::collector {

struct WalkStart {
    // Of a thread that the caller has stopped.
    static WalkStart of(uint32_t thread);

    // For a frame of the vDSO in this walk. If a signal handler returns there and libdw cannot go on, it is
    // the start of the code that the signal has interrupted.
    std::optional<WalkStart> behind_signal(Dwfl_Frame* frame, uint64_t frame_pc,
                                           const TargetMemory& memory) const;

    std::vector<uint64_t> registers;  // in DWARF's order
    uint64_t pc = 0;
    uint64_t signature_bits = 0;  // of a return address that is signed
};

}  // namespace memreel::collector
