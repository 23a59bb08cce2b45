#pragma once

#include "collector/control/messages.hpp"

namespace memreel::cli {

// One printable line, such as `Marked "warm" at 1.250 s in server.reel.`
std::string describe_reply(const collector::ControlRequest& request, const collector::ControlReply& reply);

}  // namespace memreel::cli
