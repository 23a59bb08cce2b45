#pragma once

#include <array>
#include <atomic>

#include "recorder/linking/module_finder.hpp"
#include "recorder/session/channel/ring_writer.hpp"
#include "recorder/session/mutex.hpp"
#include "recorder/unwind/eh_frame.hpp"

namespace memreel::recorder {

// The modules that the collector has been told of. They are found as stacks run through them, so
// dlopen needs no wrapper, which would change where it searches. Zeroed is empty.
class Modules {
public:
    // Loads the row for a return address into `table`, and announces its module if that is new.
    bool find_row(uint64_t return_address, CallFrameTable& table, RingWriter& ring);
    // Announces the modules that have gone, and returns whether there were any.
    bool sweep(RingWriter& ring);

private:
    // `map` is stored last and loaded first, and is null while the entry is free.
    struct Known {
        std::atomic<const link_map*> map;
        std::atomic<uint64_t> begin;
        std::atomic<uint64_t> end;
        std::atomic<uint64_t> eh_frame_header;
    };

    std::optional<ModuleLocation> find_known(uint64_t address) const;
    void add(const ModuleLocation& module, RingWriter& ring);

    Mutex mutex_;
    std::atomic<size_t> count_;
    std::array<Known, 6144> known_;
};

}  // namespace memreel::recorder
