#pragma once

#include <absl/container/flat_hash_set.h>

#include <functional>

#include "query/sites/stable_names.hpp"

namespace memreel::exports {

// Ids that are made from names alone, and so agree between runs, hosts and builds. Data sets outlive
// releases of memreel: what goes into each must not change.
class StableIds {
public:
    // `announce` is told of each distinct call once, after its caller, whose id is 0 if there is none.
    using Announce =
        std::function<void(uint64_t id, uint64_t caller, uint32_t depth, FrameId, const store::Location&)>;

    StableIds(const store::Trace& trace, Announce announce);

    // Of the functions from the outermost to the innermost; 0 for no stack.
    uint64_t of(StackId stack);
    // Of its heap, class and stack.
    uint64_t of(const Site& site);

private:
    struct Path {
        uint64_t id = 0;
        uint32_t depth = 0;
    };

    const store::Trace& trace_;
    query::StableNames names_;
    Announce announce_;
    std::vector<Path> paths_;  // by stack
    absl::flat_hash_set<uint64_t> announced_;
};

// Of one process image, whatever its file is called and however far it has been recorded.
uint64_t stable_trace_id(const store::Trace& trace);

}  // namespace memreel::exports
