#pragma once

// The test mode, --check-python. Before each allocation of an object it asks Python for the stack, through
// the functions behind sys._getframe, f_back and f_lineno. The collector compares a digest of the answer with
// the names and lines that it has worked out itself.

#include "recorder/arch/unwinding.hpp"
#include "recorder/linking/mapped_elf.hpp"

namespace memreel::recorder::python {

void find_frame_interface(const MappedElf& module);
// The calling thread must have the GIL.
void check_frames(Caller caller);

}  // namespace memreel::recorder::python
