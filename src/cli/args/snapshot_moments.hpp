#pragma once

#include <string>
#include <vector>

#include "collector/snapshot/snapshot_options.hpp"

namespace memreel::cli {

// The values of `record --snapshot`, such as `peak,every:30s`, in any letter case.
collector::SnapshotOptions parse_snapshot_moments(const std::vector<std::string>& lists);

}  // namespace memreel::cli
