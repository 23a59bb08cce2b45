#pragma once

// A runtime that generates code lists it in /tmp/perf-PID.map, and then also keeps frame pointers in it.
// Nobody removes these files, so one may be left from an earlier process with the same id.

namespace memreel::recorder {

// Remembers the state of any such file. To be called when the process starts, and in a forked child.
void note_stale_perf_map();

// Whether the file has been made or written since.
bool has_fresh_perf_map();

}  // namespace memreel::recorder
