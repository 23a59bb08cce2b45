#pragma once

namespace memreel::cli {

// Sets malloc up for a command that answers one question and exits. Call it before any thread starts.
void tune_malloc_for_query();

}  // namespace memreel::cli
