#pragma once

#include <memory>
#include <string>
#include <vector>

#include "store/file/storage.hpp"

namespace memreel::store {

struct Verification {
    // One for each section of the storage; empty if it is sound.
    std::vector<std::string> section_problems;
    // What is wrong beyond the bytes of single sections, such as a cut.
    std::vector<std::string> trace_problems;

    bool sound() const;
};

// Checks every byte against its checksum, and then that the sections decode and fit together.
Verification verify(const std::shared_ptr<const Storage>& storage);

}  // namespace memreel::store
