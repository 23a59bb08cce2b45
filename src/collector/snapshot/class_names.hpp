#pragma once

#include "collector/snapshot/mapped_modules.hpp"

namespace memreel::collector {

// The class of an object whose first word is `word`, from the run-time type information, which even a
// stripped binary has. Empty if it may be a vtable that has none, and nothing if it is no vtable.
std::optional<std::string> class_of_vtable(const ProcessMemory& memory, std::span<const MappedModule> modules,
                                           uint64_t word);

// The class that a symbol is the vtable of, or empty.
std::string class_of_vtable_symbol(std::string_view linkage_name);

}  // namespace memreel::collector
