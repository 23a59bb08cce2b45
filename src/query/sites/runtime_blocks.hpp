#pragma once

#include "store/trace.hpp"

namespace memreel::query {

// Takes out of `sites` the live blocks that libc, its loader and libstdc++ keep on purpose until the
// process ends, and returns their bytes. What they hand to the program, as strdup does, stays.
uint64_t remove_runtime_blocks(const store::Trace& trace, std::span<SiteTotal> sites);

// The sites of the pool that libstdc++ sets aside at start-up, so that it can throw when memory has run out.
std::vector<SiteId> exception_pool_sites(const store::Trace& trace);

// Whether the module with this file name is one of those three, or a part of one.
bool is_runtime_module(std::string_view name);
// Whether the frame may be theirs although it is in the executable, because that is static.
bool may_be_static_runtime(const store::Trace& trace, FrameId frame);
// Whether the runtime keeps for itself the blocks that are allocated under this frame.
bool is_kept_by_runtime(const store::Trace& trace, FrameId frame);

}  // namespace memreel::query
