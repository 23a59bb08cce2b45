#pragma once

namespace memreel::recorder {

// Installs the handlers, if the session wants a snapshot at a crash.
void watch_crashes();
// Puts the default actions back.
void stop_watching_crashes();

}  // namespace memreel::recorder
