#pragma once

#include <array>
#include <atomic>

#include "recorder/linking/module_finder.hpp"
#include "recorder/session/mutex.hpp"
#include "recorder/unwind/eh_frame.hpp"

namespace memreel::recorder {

// What the collector knows of the modules that have code without .eh_frame. It is asked once for each, when a
// stack first runs through such code. Zeroed is empty.
class DebugFrames {
public:
    // Loads the row for a return address from the module's .debug_frame. The module must have been announced.
    bool find_row(const ModuleLocation& module, uint64_t return_address, CallFrameTable& table);
    // Whether all the module's code is known to keep frame pointers. Call find_row() first.
    bool keeps_frame_pointers(const ModuleLocation& module) const;
    // Forgets the modules that have been unloaded.
    void sweep();

private:
    // `map` is stored last and loaded first, and is null once the module has gone. Entries are not used
    // again.
    struct Known {
        std::atomic<const link_map*> map;
        Extent extent;
        const uint8_t* table = nullptr;  // see ring::FrameTableEntry
        uint64_t table_bytes = 0;
        bool keeps_frame_pointers = false;
    };

    const Known* find(const ModuleLocation& module) const;
    const Known* fetch(const ModuleLocation& module);

    Mutex mutex_;
    std::atomic<size_t> count_;
    std::array<Known, 1024> known_;
};

}  // namespace memreel::recorder
