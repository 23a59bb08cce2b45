#include "recorder/attach/errand.hpp"

#include <link.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <csignal>
#include <cstddef>

using namespace memreel::ring;
using namespace memreel::recorder;

// On the errand's own stack, which is zeroed.
struct ErrandSpace {
    Briefing briefing;
    Report report;
    iovec data;
    msghdr message;
    // The control message that passes the library.
    char control[sizeof(cmsghdr)];
    int library;
    int padding;
};
static_assert(sizeof(ErrandSpace) <= kErrandBytes - kErrandSpaceOffset);

void memreel_run_errand(const Errand* errand, ErrandSpace* space) {
    Briefing& briefing = space->briefing;
    Report& report = space->report;
    space->data.iov_base = &briefing;
    space->data.iov_len = sizeof briefing;
    space->message.msg_iov = &space->data;
    space->message.msg_iovlen = 1;
    space->message.msg_control = &space->control;
    space->message.msg_controllen = CMSG_SPACE(sizeof(int));
    space->library = -1;

    const long socket =
        call_kernel(SYS_socket, AF_UNIX, reinterpret_cast<void*>(SOCK_SEQPACKET | SOCK_CLOEXEC));
    // If one of these fails, so do the others, and no briefing comes.
    call_kernel(SYS_connect, socket, &errand->address,
                offsetof(sockaddr_un, sun_path) + 1 + kSocketNameBytes);
    call_kernel(SYS_recvmsg, socket, &space->message, MSG_CMSG_CLOEXEC);
    if (briefing.token == errand->token) {
        int* error_number = reinterpret_cast<int* (*)()>(briefing.errno_location)();
        const int saved_errno = *error_number;
        if (briefing.dlopen != 0) {
            char* digit = briefing.path + briefing.path_size;
            for (int rest = space->library; rest >= 0; rest = rest >= 10 ? rest / 10 : -1)
                *--digit = static_cast<char>('0' + rest % 10);
            const link_map* library = reinterpret_cast<link_map* (*)(char*, int)>(briefing.dlopen)(
                briefing.path, briefing.dlopen_flags);
            briefing.do_task = library != nullptr ? briefing.do_task + library->l_addr : 0;
        }
        call_kernel(SYS_close, space->library);
        report.outcome = Outcome::kNotLoaded;
        if (briefing.do_task != 0) {
            reinterpret_cast<void (*)(const Briefing*, Report*)>(briefing.do_task)(&briefing, &report);
        } else if (briefing.dlerror != 0) {
            report.address = reinterpret_cast<uint64_t (*)()>(briefing.dlerror)();
        }
        report.memory_begin = reinterpret_cast<uint64_t>(space) - kErrandSpaceOffset;
        report.memory_end = report.memory_begin + kErrandBytes;
        *error_number = saved_errno;
        call_kernel(SYS_sendto, socket, &report, sizeof report, MSG_NOSIGNAL);
        call_kernel(SYS_recvmsg, socket, &space->message, MSG_CMSG_CLOEXEC);
    }
    call_kernel(SYS_close, socket);
}

bool memreel_end_errand(const Errand* errand) {
    const Restart restart = errand->restart;
    bool restarts = restart != Restart::kNever;
    uint64_t pending = 0;
    call_kernel(SYS_rt_sigpending, reinterpret_cast<long>(&pending), reinterpret_cast<void*>(sizeof pending));
    pending &= ~errand->signal_mask;
    for (long number = 1; pending != 0 && restart != Restart::kAlways; ++number, pending >>= 1) {
        struct {
            uint64_t handler, flags, restorer, mask;
        } action;
        if ((pending & 1) != 0 &&
            call_kernel(SYS_rt_sigaction, number, nullptr, reinterpret_cast<long>(&action), sizeof pending) ==
                0 &&
            action.handler > 1 && (restart == Restart::kUnlessHandled || (action.flags & SA_RESTART) == 0)) {
            restarts = false;
        }
    }
    call_kernel(SYS_rt_sigprocmask, SIG_SETMASK, &errand->signal_mask, 0, sizeof pending);
    return restarts;
}
