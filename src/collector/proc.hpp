#pragma once

// What /proc says of a process. Whatever cannot be read is empty.

#include <string>
#include <vector>

#include "base/file.hpp"

namespace memreel::collector {

Descriptor open_proc(uint32_t pid, std::string_view name);
// From its start, so one descriptor serves many readings.
std::string read_all(const Descriptor& file);

std::vector<std::string> command_of(uint32_t pid);
// The same without the padding that a process leaves when it writes a title over its arguments.
std::vector<std::string> title_of(uint32_t pid);
std::string executable_of(uint32_t pid);
uint32_t parent_of(uint32_t pid);

}  // namespace memreel::collector
