#pragma once

namespace memreel::recorder {

// Does the program's mlockall, but keeps the recorder's memory from counting against RLIMIT_MEMLOCK.
// Returns 0, or minus the error number.
long lock_programs_memory(int flags);

}  // namespace memreel::recorder
