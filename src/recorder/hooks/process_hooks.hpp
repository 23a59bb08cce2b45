#pragma once

namespace memreel::recorder {

// For the start of a session: tells the collector what it should know of the program, and follows its forks.
void watch_process();

}  // namespace memreel::recorder
