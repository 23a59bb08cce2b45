#pragma once

// What the commands that run until Ctrl-C share.

#include <csignal>
#include <functional>

#include "net/listener.hpp"

namespace memreel::cli {

// Blocks SIGINT, SIGTERM and SIGHUP, and returns that set. Call it before any thread starts, so that the
// signals reach only the one that waits for them.
sigset_t block_ending_signals();

void warn_if_exposed(const net::Listener& listener);

// Records clients until one of the signals comes, and finishes their traces. Calls `look` a few
// times a second, and at the end.
void listen_until(const sigset_t& signals, net::Listener& listener, const std::function<void()>& look);

}  // namespace memreel::cli
