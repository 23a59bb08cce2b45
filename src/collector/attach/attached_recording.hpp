#pragma once

#include "collector/record.hpp"

namespace memreel::collector {

// What record() does if `options.attach_pid` is set.
RecordResult record_attached(const RecordOptions& options,
                             const std::function<std::unique_ptr<Destination>()>& open_destination);

}  // namespace memreel::collector
