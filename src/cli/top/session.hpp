#pragma once

#include "cli/top/attachment.hpp"
#include "cli/top/table.hpp"

namespace memreel::cli {

// From now on SIGINT, SIGTERM and SIGHUP only set the flag that was_interrupted() reads, so that the terminal
// is restored and an attach is undone.
void catch_interrupts();
bool was_interrupted();

// Shows the table and follows the keys, until the user quits. `first` is shown at once. `attachment` may be
// null.
void run_top_session(const OpenStorage& open, Reading first, SortKey order, Attachment* attachment);

}  // namespace memreel::cli
