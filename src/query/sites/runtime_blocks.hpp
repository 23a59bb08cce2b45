#pragma once

#include "store/trace.hpp"

namespace memreel::query {

// Takes out of `sites` the live blocks that libc, its loader and libstdc++ keep on purpose until the
// process ends, and returns their bytes. What they hand to the program, as strdup does, stays.
uint64_t remove_runtime_blocks(const store::Trace& trace, std::span<SiteTotal> sites);

}  // namespace memreel::query
