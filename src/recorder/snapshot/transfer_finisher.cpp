// A snapshot stops threads as a signal would, so a write that has blocked half-way returns early. The
// collector then sends the thread to its processor's finisher_entry.cpp, which calls this to transfer the
// rest.

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <cstddef>

#include "recorder/arch/detached_code.hpp"
#include "recorder/system.hpp"

// One section, because the collector recognises the loop's own calls by their distance from the entry. For an
// attach it also copies the section to where the recorder is not loaded yet, and then sets a byte in it.
#define MEMREEL_FINISHER MEMREEL_DETACHED("memreel_finisher")

namespace {

using memreel::recorder::call_kernel;

MEMREEL_FINISHER bool is_stream(long socket, bool is_copy) {
    // Read plainly, since the atomic's functions may be compiled with vector registers.
    if (!is_copy &&
        reinterpret_cast<const volatile bool*>(&memreel::recorder::forbidden_calls)[SYS_getsockopt])
        return false;
    int type = 0;
    socklen_t size = sizeof type;
    call_kernel(SYS_getsockopt, socket, reinterpret_cast<void*>(SOL_SOCKET), SO_TYPE,
                reinterpret_cast<long>(&type), reinterpret_cast<long>(&size));
    return type == SOCK_STREAM;
}

MEMREEL_FINISHER long transfer_piece(long number, const long* arguments, iovec piece) {
    const auto size = static_cast<long>(piece.iov_len);
    if (number == SYS_getrandom) {
        return call_kernel(number, reinterpret_cast<long>(piece.iov_base), reinterpret_cast<void*>(size),
                           arguments[2]);
    }
    if (number == SYS_writev) return call_kernel(number, arguments[0], &piece, 1);
    if (number == SYS_sendmsg || number == SYS_recvmsg) {
        // An address and control messages go with the first byte.
        const msghdr message{.msg_iov = &piece, .msg_iovlen = 1};
        return call_kernel(number, arguments[0], &message, arguments[2]);
    }
    return call_kernel(number, arguments[0], piece.iov_base, size, arguments[3]);
}

}  // namespace

// Returns the total. `done` is what the call itself has returned.
extern "C" [[gnu::used]] MEMREEL_FINISHER long memreel_finish_transfer(const long* arguments, long number,
                                                                       long done, bool is_copy) {
    // A datagram is whole however short it is.
    if ((number == SYS_recvfrom || number == SYS_recvmsg) && !is_stream(arguments[0], is_copy)) return done;
    // The kernel keeps the position in the file.
    while (number == SYS_sendfile) {
        const long more = call_kernel(number, arguments[0], reinterpret_cast<void*>(arguments[1]),
                                      arguments[2], arguments[3] - done);
        if (more <= 0 || (done += more) == arguments[3]) return done;
    }
    const long* buffer = number == SYS_getrandom ? arguments : arguments + 1;
    const iovec only{reinterpret_cast<void*>(buffer[0]), static_cast<size_t>(buffer[1])};
    const iovec* pieces = &only;
    size_t count = 1;
    if (number == SYS_writev) {
        pieces = static_cast<const iovec*>(only.iov_base);
        count = only.iov_len;
    } else if (number == SYS_sendmsg || number == SYS_recvmsg) {
        pieces = static_cast<const msghdr*>(only.iov_base)->msg_iov;
        count = static_cast<const msghdr*>(only.iov_base)->msg_iovlen;
    }
    auto position = static_cast<size_t>(done);
    for (const iovec* piece = pieces; piece != pieces + count; position -= piece++->iov_len) {
        while (position < piece->iov_len) {
            const long more =
                transfer_piece(number, arguments,
                               {static_cast<char*>(piece->iov_base) + position, piece->iov_len - position});
            // The kernel too drops an error that comes after some bytes.
            if (more <= 0) return done;
            done += more;
            position += static_cast<size_t>(more);
        }
    }
    return done;
}
