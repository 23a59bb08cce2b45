#pragma once

namespace memreel::recorder {

enum class Search : bool { kNo, kPath };

// Tells the collector of a program that is about to be run. Returns whether there is such a program.
bool announce(const char* file, Search search);

}  // namespace memreel::recorder
