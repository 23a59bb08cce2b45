#pragma once

namespace memreel::recorder {

// False if the archive was linked into a dynamic program or library. That gets the usual recorder.
bool is_in_static_program();

}  // namespace memreel::recorder
