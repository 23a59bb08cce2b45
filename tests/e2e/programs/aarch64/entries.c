// A library of allocating functions that begin with each kind of instruction, and a program that calls them
// through pointers. Each returns 1,000 bytes if its first instruction has done what it should. The library
// has guarded pages, so a call dies unless it lands on a landing pad.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "target.h"

#define EACH_ENTRY(X) X(signing) X(signing_b) X(page) X(address) X(literal) X(vector) X(zero) X(bit) X(jump)

#ifdef LIBRARY

void entry_free(void* block) { __asm__ volatile("" : : "r"(block)); }

__asm__(
    ".macro entry name\n .globl \\name\n .type \\name, @function\n \\name: .cfi_startproc\n .endm\n"
    ".macro done name\n .cfi_endproc\n .size \\name, . - \\name\n .endm\n"
    // Goes on to `take` if x9 is 77.
    ".macro check\n cmp x9, 77\n b.eq take\n mov x0, 0\n ret\n .endm\n"
    ".bss\n .balign 4096\n used: .zero 16\n arena: .zero 65536\n"
    ".data\n .balign 4096\n far: .quad 77\n"
    ".text\n .balign 16\n near: .quad 77, 77\n"
    "take: adrp x10, used\n ldr x11, [x10]\n add x0, x11, x0\n str x0, [x10]\n"
    " add x0, x10, 16\n add x0, x0, x11\n ret\n"

    "entry signing\n paciasp\n mov x9, 77\n autiasp\n check\n done signing\n"
    "entry signing_b\n pacibsp\n mov x9, 77\n autibsp\n check\n done signing_b\n"
    "entry page\n bti c\n adrp x9, far\n ldr x9, [x9]\n check\n done page\n"
    "entry address\n bti c\n adr x9, near\n ldr x9, [x9]\n check\n done address\n"
    "entry literal\n bti c\n ldr x9, near\n check\n done literal\n"
    "entry vector\n bti c\n ldr q1, near\n mov x9, v1.d[1]\n check\n done vector\n"
    "entry zero\n bti c\n cbnz x0, take\n ret\n done zero\n"
    "entry bit\n bti c\n tbnz x0, 0, 1f\n b take\n 1: mov x0, 0\n ret\n done bit\n"
    "entry jump\n bti c\n b take\n done jump\n");

#else

#define DECLARE(name) void* name(size_t);
EACH_ENTRY(DECLARE)

// It holds values in all registers that the function leaves alone, as a compiler would that has seen it.
static void* call_with_registers(void* (*function)(size_t)) {
    register void* result __asm__("x0") = (void*)1000;
    register void* target __asm__("x20") = function;
    __asm__ volatile(
        ".irp n, 1,2,3,4,5,6,7,8,12,13,14,15,18\n mov x\\n, \\n\n .endr\n"
        ".irp n, 0,7,8,15,16,31\n movi v\\n\\().16b, \\n + 1\n .endr\n"
        "blr x20\n"
        ".irp n, 1,2,3,4,5,6,7,8,12,13,14,15,18\n cmp x\\n, \\n\n csel x0, x0, xzr, eq\n .endr\n"
        ".irp n, 0,7,8,15,16,31\n umov w9, v\\n\\().b[15]\n cmp w9, \\n + 1\n csel x0, x0, xzr, eq\n .endr\n"
        : "+r"(result)
        : "r"(target)
        : "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
          "x16", "x17", "x18", "x30", "v0", "v1", "v7", "v8", "v15", "v16", "v31", "cc", "memory");
    return result;
}

static int is_guarded(void* code) {
    FILE* map = fopen("/proc/self/smaps", "r");
    char line[512];
    int is_inside = 0;
    for (unsigned long begin = 0, end = 0; fgets(line, sizeof line, map) != NULL;) {
        if (sscanf(line, "%lx-%lx ", &begin, &end) == 2)
            is_inside = (unsigned long)code - begin < end - begin;
        if (is_inside && strncmp(line, "VmFlags:", 8) == 0) break;
    }
    fclose(map);
    return strstr(line, " bt") != NULL;
}

FRAME void call_each(void) {
#define CALL(name) \
    if (call_with_registers(name) == NULL) puts(#name " has failed");
    EACH_ENTRY(CALL)
    puts(is_guarded(signing) ? "guarded" : "not guarded");
}

// With an argument, it waits for a line before each round.
int main(int count, char** arguments) {
    (void)arguments;
    setvbuf(stdout, NULL, _IONBF, 0);
    call_each();
    while (count > 1 && getchar() == '\n') call_each();
}

#endif
