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

static inline void expect_exit(pid_t pid, int code) {
    int status;
    CHECK(waitpid(pid, &status, 0) == pid && WIFEXITED(status) && WEXITSTATUS(status) == code);
}
