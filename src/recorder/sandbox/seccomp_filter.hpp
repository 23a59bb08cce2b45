#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <cstdint>
#include <span>

namespace memreel::recorder {

// What the filter returns for a call. It may be one that the kernel is about to refuse.
uint32_t verdict_of(std::span<const sock_filter> filter, const seccomp_data& call);

}  // namespace memreel::recorder
