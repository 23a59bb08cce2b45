#pragma once

#include <string>
#include <vector>

#include "query/resident/resident.hpp"
#include "query/waste/allocator_classes.hpp"

namespace memreel::query {

// What may bring the resident size down: some sentences for each large part that has a known cause.
std::vector<std::string> remedies_for(const ResidentMemory& memory, AllocatorClasses::Allocator allocator,
                                      uint64_t page_size);

}  // namespace memreel::query
