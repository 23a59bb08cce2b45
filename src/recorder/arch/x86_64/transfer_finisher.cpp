// A snapshot stops threads as a signal would, so a write that has blocked half-way returns early. The
// collector then sends the thread here instead of to the instruction after its `syscall`, with
//
//   rax   the bytes transferred so far        rcx   where to go on
//   r11   the number of the call              the call's six arguments, unchanged
//
// This transfers the rest, and goes on with the total in rax. To the program it is still inside the kernel,
// so it must leave the red zone, the flags and all other registers as they are.

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <cstddef>

#include "recorder/arch/x86_64/detached_code.hpp"
#include "recorder/system.hpp"

// One section, because the collector recognises the loop's own calls by their distance from the entry. For an
// attach it also copies the section to where the recorder is not loaded yet, and then sets the byte below.
#define MEMREEL_FINISHER MEMREEL_DETACHED("memreel_finisher")

extern "C" MEMREEL_HIDDEN const volatile bool memreel_runs_as_copy;

namespace {

using memreel::recorder::call_kernel;

MEMREEL_FINISHER bool is_stream(long socket) {
    // Read plainly, since the atomic's functions may be compiled with vector registers.
    if (!memreel_runs_as_copy &&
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

extern "C" [[gnu::used]] MEMREEL_FINISHER long memreel_finish_transfer(const long* arguments, long number,
                                                                       long done) {
    // A datagram is whole however short it is.
    if ((number == SYS_recvfrom || number == SYS_recvmsg) && !is_stream(arguments[0])) return done;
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

// The unwind information lets pthread_cancel and debuggers through.
asm(R"(
    .pushsection memreel_finisher, "ax", @progbits
    .globl memreel_finisher_is_copy, memreel_runs_as_copy, memreel_finisher_entry, memreel_transfer_finisher
    .hidden memreel_runs_as_copy, memreel_transfer_finisher
memreel_finisher_is_copy:
memreel_runs_as_copy:
    .byte 0
    .type memreel_transfer_finisher, @function
memreel_finisher_entry:
memreel_transfer_finisher:
    .cfi_startproc
    .cfi_def_cfa %rsp, 0
    .cfi_register %rip, %rcx
    leaq -128(%rsp), %rsp
    .cfi_adjust_cfa_offset 128
    pushq %rcx
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rip, -136
    pushq %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbp, -144
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
    pushfq
    pushq %r9
    pushq %r8
    pushq %r10
    pushq %rdx
    pushq %rsi
    pushq %rdi
    movq %rsp, %rdi
    movq %r11, %rsi
    movq %rax, %rdx
    andq $-16, %rsp
    call memreel_finish_transfer
    leaq -56(%rbp), %rsp
    popq %rdi
    popq %rsi
    popq %rdx
    popq %r10
    popq %r8
    popq %r9
    popfq
    popq %rbp
    .cfi_def_cfa %rsp, 136
    .cfi_restore %rbp
    popq %rcx
    .cfi_adjust_cfa_offset -8
    .cfi_register %rip, %rcx
    leaq 128(%rsp), %rsp
    .cfi_adjust_cfa_offset -128
    notrack jmp *%rcx
    .cfi_endproc
    .size memreel_transfer_finisher, . - memreel_transfer_finisher
    .popsection
)");
