// The code that a borrowed thread runs. ring/errand.hpp has the protocol.

#include <link.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <csignal>
#include <cstddef>

#include "recorder/arch/x86_64/detached_code.hpp"
#include "ring/x86_64/borrowed_frame.hpp"

#define MEMREEL_ERRAND [[gnu::used]] MEMREEL_DETACHED("memreel_errand")

using namespace memreel::ring;
using memreel::recorder::call_kernel;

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

extern "C" MEMREEL_ERRAND void memreel_run_errand(const BorrowedFrame* frame, ErrandSpace* space) {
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
    call_kernel(SYS_connect, socket, &frame->errand.address,
                offsetof(sockaddr_un, sun_path) + 1 + kSocketNameBytes);
    call_kernel(SYS_recvmsg, socket, &space->message, MSG_CMSG_CLOEXEC);
    if (briefing.token == frame->errand.token) {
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
        // The layout is drawn below.
        report.memory_begin = reinterpret_cast<uint64_t>(space) - 0x4c000;
        report.memory_end = reinterpret_cast<uint64_t>(space) + 0x4000;
        *error_number = saved_errno;
        call_kernel(SYS_sendto, socket, &report, sizeof report, MSG_NOSIGNAL);
        call_kernel(SYS_recvmsg, socket, &space->message, MSG_CMSG_CLOEXEC);
    }
    call_kernel(SYS_close, socket);
}

// Signals that came during the errand are about to be handled. Each would have interrupted the thread's
// system call, and a program may rely on that to leave its wait. So this decides as the kernel would have.
extern "C" MEMREEL_ERRAND void memreel_settle_call(BorrowedFrame* frame) {
    constexpr uint64_t kCallInstructionBytes = 2;
    const Restart restart = frame->errand.restart;
    bool restarts = restart != Restart::kNever;
    uint64_t pending = 0;
    call_kernel(SYS_rt_sigpending, reinterpret_cast<long>(&pending), reinterpret_cast<void*>(sizeof pending));
    pending &= ~frame->errand.signal_mask;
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
    if (restarts) {
        frame->rax = frame->restart_call;
        frame->rip -= kCallInstructionBytes;
    }
    if (frame->is_in_call) frame->rcx = frame->rip;
    call_kernel(SYS_rt_sigprocmask, SIG_SETMASK, &frame->errand.signal_mask, 0, sizeof pending);
}

// The errand's own memory:   | stack, 256 KiB | vector registers, 48 KiB | ErrandSpace, 16 KiB |
//
// Only a `ret` can restore the stack pointer and jump with no register to spare. A shadow stack forbids that,
// so a thread that was in a system call jumps through rcx, and only such a thread is borrowed there.
static_assert(offsetof(BorrowedFrame, has_xsave) == 56 && offsetof(BorrowedFrame, is_in_call) == 57 &&
              offsetof(BorrowedFrame, rax) == 64 && offsetof(BorrowedFrame, errand.errand_mask) == 0 &&
              sizeof(ErrandSpace) <= 0x4000);
static_assert(SYS_mmap == 9 && SYS_munmap == 11 && SYS_rt_sigprocmask == 14 && SIG_SETMASK == 2 &&
              (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE) == 0x4022);
asm(R"(
    .macro restore_registers
    leaq 64(%rbx), %rsp
    .irp register, rax, rcx, rbx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    popq %\register
    .endr
    popfq
    .endm

    .pushsection memreel_errand, "ax", @progbits
    .globl memreel_errand_entry
    .type memreel_errand_entry, @function
memreel_errand_entry:
    cld
    movq %rsp, %rbx
    movl $2, %edi
    movq %rsp, %rsi
    xorl %edx, %edx
    movl $8, %r10d
    movl $14, %eax
    syscall

    xorl %edi, %edi
    movl $0x50000, %esi
    movl $3, %edx
    movl $0x4022, %r10d
    orq $-1, %r8
    xorl %r9d, %r9d
    movl $9, %eax
    syscall
    testq %rax, %rax
    js 3f
    movq %rax, %rbp
    leaq 0x40000(%rbp), %rsp

    orl $-1, %eax
    orl $-1, %edx
    fxsave64 (%rsp)
    cmpb $0, 56(%rbx)
    je 1f
    xsave64 (%rsp)
1:  fninit
    pushq $0x1f80
    ldmxcsr (%rsp)
    popq %rax
    movq %rbx, %rdi
    leaq 0x4c000(%rbp), %rsi
    call memreel_run_errand
    orl $-1, %eax
    orl $-1, %edx
    fxrstor64 (%rsp)
    cmpb $0, 56(%rbx)
    je 2f
    xrstor64 (%rsp)

2:  movq %rbx, %rsp
    movq %rbp, %rdi
    movl $0x50000, %esi
    movl $11, %eax
    syscall

3:  movq %rbx, %rdi
    andq $-16, %rsp
    call memreel_settle_call
    cmpb $0, 57(%rbx)
    jne 4f
    restore_registers
    ret $128
4:  restore_registers
    leaq 136(%rsp), %rsp
    notrack jmp *%rcx
    .size memreel_errand_entry, . - memreel_errand_entry
    .popsection
)");
