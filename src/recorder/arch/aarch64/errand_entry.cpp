// How a borrowed thread leaves the program for its errand, and gets back.

#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>
#include <csignal>
#include <cstddef>

#include "recorder/attach/errand.hpp"
#include "ring/aarch64/borrowed_frame.hpp"

using memreel::ring::BorrowedFrame;

extern "C" MEMREEL_ERRAND void memreel_settle_call(BorrowedFrame* frame) {
    // The array's own functions may be compiled with vector registers.
    auto* registers = reinterpret_cast<uint64_t*>(frame);
    if (memreel_end_errand(&frame->errand)) {
        registers[8] = frame->restart_call;
        registers[BorrowedFrame::kResumeRegister] -= 4;
    } else if (frame->errand.restart != memreel::ring::Restart::kNever) {
        registers[0] = static_cast<uint64_t>(-EINTR);
    }
}

// The vector registers come back after the last system call, since each clears most of SVE's. That call also
// clears the exclusive monitor, so a loop around ldxr that was cut tries again, as after any interrupt. The
// last jump is a `ret`, which alone needs no landing pad.
static_assert(offsetof(BorrowedFrame, flags) == 248 && offsetof(BorrowedFrame, float_status) == 256 &&
              offsetof(BorrowedFrame, has_sve) == 276 && offsetof(BorrowedFrame, errand.errand_mask) == 280 &&
              BorrowedFrame::kDistance == 512);
static_assert(memreel::recorder::kErrandSpaceOffset == 0x4c000 && memreel::recorder::kErrandBytes == 0x50000);
static_assert(SYS_mmap == 222 && SYS_munmap == 215 && SYS_rt_sigprocmask == 135 && SIG_SETMASK == 2 &&
              (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE) == 0x4022);
asm(R"(
    .pushsection memreel_errand, "ax", @progbits
    .arch_extension sve
    .balign 4
    .globl memreel_errand_entry
    .type memreel_errand_entry, @function
memreel_errand_entry:
    str x7, [x19, 56]
    mov x0, 2
    add x1, x19, 280
    mov x2, 0
    mov x3, 8
    mov x8, 135
    svc 0

    mov x0, 0
    mov x1, 0x50000
    mov x2, 3
    mov x3, 0x4022
    mov x4, -1
    mov x5, 0
    mov x8, 222
    svc 0
    tbnz x0, 63, 1f
    mov x20, x0
    mov x21, sp
    add sp, x20, 0x4c000

    msr fpcr, xzr
    mov x29, 0
    add x0, x19, 280
    mov x1, sp
    bl memreel_run_errand

    mov sp, x21
    mov x0, x20
    mov x1, 0x50000
    mov x8, 215
    svc 0

1:  mov x0, x19
    bl memreel_settle_call
    mov x0, sp
    ldr w1, [x19, 276]
    cbnz w1, 2f
    .irp group, v0.2d-v3.2d, v4.2d-v7.2d, v8.2d-v11.2d, v12.2d-v15.2d
    ld1 {\group}, [x0], 64
    .endr
    .irp group, v16.2d-v19.2d, v20.2d-v23.2d, v24.2d-v27.2d, v28.2d-v31.2d
    ld1 {\group}, [x0], 64
    .endr
    b 3f

2:  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    ldr z\n, [x0, \n, mul vl]
    .endr
    addvl x0, x0, 16
    addvl x0, x0, 16
    ldr p0, [x0, 16, mul vl]
    wrffr p0.b
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    ldr p\n, [x0, \n, mul vl]
    .endr

3:  mov sp, x19
    ldp x0, x1, [sp, 256]
    msr fpsr, x0
    msr fpcr, x1
    ldp x30, x0, [sp, 240]
    msr nzcv, x0
    .macro restore_pair first, second
    ldp x\first, x\second, [sp, 8 * \first]
    .endm
    .irp pair, "0,1", "2,3", "4,5", "6,7", "8,9", "10,11", "12,13", "14,15"
    restore_pair \pair
    .endr
    .irp pair, "16,17", "18,19", "20,21", "22,23", "24,25", "26,27", "28,29"
    restore_pair \pair
    .endr
    add sp, sp, 512
    ret x17
    .size memreel_errand_entry, . - memreel_errand_entry
    .popsection
)");
