#pragma once

#include <optional>

namespace memreel::recorder {

// The kernel forgets what was resident when a process exits or execs. So this lets the collector
// look first, and waits a bounded time for it.
void wait_for_last_sample(std::optional<int> exit_status);

}  // namespace memreel::recorder
