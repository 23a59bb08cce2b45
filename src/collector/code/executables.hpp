#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "base/file.hpp"

namespace memreel::collector {

// The executables of a recording's processes. Any thread may call it.
class Executables {
public:
    // The file stays readable if it is deleted or replaced, and all who run it share one descriptor.
    // Null if it cannot be read.
    std::shared_ptr<const Descriptor> open(uint32_t pid);

private:
    using Identity = std::tuple<dev_t, ino_t, time_t, long>;

    static Identity identity_of(const Descriptor& file);

    std::mutex mutex_;
    std::map<Identity, std::weak_ptr<const Descriptor>> open_;
};

}  // namespace memreel::collector
