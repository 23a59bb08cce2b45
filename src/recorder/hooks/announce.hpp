#pragma once

#include "recorder/session/environment.hpp"

namespace memreel::recorder {

enum class Search : bool { kNo, kPath };

// Looks for a program that is about to be run, and tells the collector of it.
Program announce(const char* file, Search search, Launch launch = Launch::kExec);

// For one that is known only by a descriptor.
Program announce_unnamed();

}  // namespace memreel::recorder
