// What the programs that the tests record have in common, in C and C++.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

// A function that keeps its own frame and name.
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

#define INLINED inline __attribute__((always_inline))

// Makes the compiler believe that a pointer is used.
#define KEEP(p) __asm__ volatile("" : : "r"(p) : "memory")

#define CHECK(c) ((c) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #c), _Exit(99)))

// musl's malloc has no arenas to limit.
#ifndef __GLIBC__
#define mallopt(option, value) ((void)0)
#endif

// A multiple of every page size that the processor has.
#if defined(__x86_64__)
enum { MAX_PAGE = 4 << 10 };
#else
enum { MAX_PAGE = 64 << 10 };
#endif

// A system call that no hook can see. Its further arguments are 0.
static inline long raw_system_call(long number, long first, long second, long third) {
#if defined(__x86_64__)
    register long fourth __asm__("r10") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(fourth)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third, x3 __asm__("x3") = 0;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
#endif
}

static inline void expect_exit(pid_t pid, int code) {
    int status;
    CHECK(waitpid(pid, &status, 0) == pid && WIFEXITED(status) && WEXITSTATUS(status) == code);
}
