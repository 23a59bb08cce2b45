#pragma once

namespace memreel::recorder {

enum class Search : bool { kNo, kPath };
// Whether the program replaces the calling process, or runs beside it.
enum class Launch : bool { kExec, kSpawn };

// Tells the collector of a program that is about to be run. Returns whether there is such a program.
bool announce(const char* file, Search search, Launch launch = Launch::kExec);

}  // namespace memreel::recorder
