#pragma once

namespace memreel::cli {

// Sets malloc up for a command that answers one question and exits. Call it before any thread starts.
void prepare_heap_for_query();

}  // namespace memreel::cli
