#pragma once

#include <algorithm>

#include "query/seek/live_blocks.hpp"

namespace memreel::query {

// Whether, by its summary, a chunk may begin or end a block of the filter's heaps and addresses.
inline bool may_touch(const store::Trace& trace, const store::ChunkRef& chunk, const BlockFilter& filter) {
    const store::ChunkDetail detail = trace.detail(chunk);
    const auto selected = [&](const store::HeapLevel& level) { return filter.heaps.contains(level.heap); };
    const auto near = [&](Range region) {
        return region.begin <= filter.addresses.end && filter.addresses.begin <= region.end;
    };
    return std::ranges::any_of(detail.regions, near) && std::ranges::any_of(detail.heaps, selected);
}

}  // namespace memreel::query
