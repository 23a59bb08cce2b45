#include "collector/launch/signals.hpp"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.hpp"

namespace memreel::collector {
namespace {

[[noreturn]] void answer_until_closed(int socket) {
    prctl(PR_SET_NAME, "signal witness");
    dup2(socket, 0);
    closefrom(1);
    for (int number = 0; read(0, &number, sizeof number) == sizeof number;) {
        sigset_t wanted;
        sigemptyset(&wanted);
        sigaddset(&wanted, number);
        const timespec no_wait{};
        const bool had = sigtimedwait(&wanted, nullptr, &no_wait) == number;
        if (write(0, &had, sizeof had) != sizeof had) break;
    }
    _exit(0);
}

}  // namespace

Signals::Signals(std::optional<int> also) {
    sigset_t set;
    sigemptyset(&set);
    // SIGABRT is how a service manager's watchdog ends a program.
    for (const int number :
         {SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGTERM, SIGUSR1, SIGUSR2, also.value_or(SIGCHLD), SIGCHLD}) {
        sigaddset(&set, number);
    }
    descriptor_ = Descriptor(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
    if (!descriptor_) throw errno_error("cannot receive signals");
    // Blocked, SIGPIPE and SIGXFSZ do not kill the collector, and the write that raises them fails instead.
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &set, &mask_before_);
    // While SIGCHLD is ignored, children leave no status.
    const struct sigaction by_default {};
    sigaction(SIGCHLD, &by_default, &child_action_before_);
    start_witness();
}

// A signal does not say whether it was sent to one process or to its group. So a second process in the
// group does nothing but tell whether it got the signal too.
void Signals::start_witness() {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        throw errno_error("cannot create a socket");
    witness_ = Descriptor(ends[0]);
    const Descriptor other_end(ends[1]);
    // With no exit signal, it does not count among the children that wait() waits for.
    witness_pid_ = static_cast<pid_t>(syscall(SYS_clone, 0, nullptr, nullptr, nullptr, 0));
    if (witness_pid_ < 0) throw errno_error("cannot start a process");
    if (witness_pid_ == 0) answer_until_closed(other_end.get());
}

Signals::~Signals() {
    kill(witness_pid_, SIGKILL);
    waitpid(witness_pid_, nullptr, __WCLONE);
}

bool Signals::witness_has(int number) {
    bool had = false;
    return send(witness_.get(), &number, sizeof number, MSG_NOSIGNAL) == sizeof number &&
           read(witness_.get(), &had, sizeof had) == sizeof had && had;
}

std::optional<Signals::Received> Signals::next() {
    signalfd_siginfo info{};
    if (read(descriptor_.get(), &info, sizeof info) != sizeof info) return std::nullopt;
    const auto number = static_cast<int>(info.ssi_signo);
    return Received{number, number != SIGCHLD && witness_has(number)};
}

void Signals::restore() const {
    sigaction(SIGCHLD, &child_action_before_, nullptr);
    pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

}  // namespace memreel::collector
