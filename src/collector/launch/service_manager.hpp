#pragma once

// A service manager such as systemd knows a service by the pid that it started, which under
// `ExecStart=memreel record ...` is the collector's. These two make the program that service all the same.

#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

#include <map>
#include <string>

#include "base/file.hpp"

namespace memreel::collector {

// For the program, between fork and exec. The variables that pass on sockets and the watchdog name the
// process that they are meant for, so those that name the collector are made to name this one.
void take_over_service_variables(pid_t collector);

// Passes the program's messages to NOTIFY_SOCKET on as the collector's, since the manager ignores them from
// any other pid. Announcing the program as the main process instead would cost the manager its exit status.
class NotifyRelay {
public:
    NotifyRelay();

    // Invalid if there is no manager.
    const Descriptor& socket() const { return socket_; }
    // What to add to the program's environment.
    std::map<std::string, std::string> variables() const;
    // Passes on all messages that wait, with the descriptors that they carry.
    void forward(pid_t program) const;

private:
    Descriptor socket_;
    std::string address_;
    sockaddr_un manager_{.sun_family = AF_UNIX};
    size_t manager_size_ = 0;
};

}  // namespace memreel::collector
