#pragma once

#include <memory>
#include <string>
#include <vector>

#include "store/file/storage.hpp"

namespace memreel::store {

struct Verification {
    // There is one entry for each section of the storage, which is empty if the section is sound.
    std::vector<std::string> section_problems;
    // These are problems of the trace as a whole, such as a file that stops early.
    std::vector<std::string> trace_problems;

    bool sound() const;
};

// Checks every byte against its checksum, and then that the sections decode and fit together.
Verification verify(const std::shared_ptr<const Storage>& storage);

}  // namespace memreel::store
