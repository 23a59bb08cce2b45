#pragma once

#include <array>
#include <atomic>

#include "recorder/session/ring_writer.hpp"
#include "recorder/unwind/eh_frame.hpp"

struct link_map;

namespace memreel::recorder {

// The modules that the collector has been told of. They are found as stacks run through them, so
// dlopen needs no wrapper, which would change where it searches. Zeroed is empty.
class Modules {
public:
    // Loads the row for a return address into `table`, and announces its module if that is new.
    bool find_rules(uint64_t return_address, CallFrameTable& table, RingWriter& ring);
    // Announces the modules that have gone, and returns whether there were any.
    bool sweep(RingWriter& ring);

private:
    struct Known {
        std::atomic<const link_map*> map;
        std::atomic<uint64_t> begin;
        std::atomic<uint64_t> end;
    };
    struct Extent {
        uint64_t begin = UINT64_MAX;
        uint64_t end = 0;
    };

    Extent extent_of(const link_map& map, const void* mapped_at, RingWriter& ring);

    std::atomic<bool> lock_;
    std::atomic<size_t> count_;
    std::array<Known, 8192> known_;
};

}  // namespace memreel::recorder
