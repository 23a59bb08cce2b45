// Calls malloc from code that it has generated.
//
//   generated_code SHAPE [MAP NAME]
//
// SHAPE is one of kShapes, or `registered`. MAP says when the code is named in a perf map: `early` or `late`.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "target.h"

extern void register_frame(void* table) __asm__("__register_frame");
extern void deregister_frame(void* table) __asm__("__deregister_frame");

#if defined(__x86_64__)
// Except in the trampoline, `xor eax, eax` follows the call, so that the epilogue gives nothing away.
static const struct {
    const char* name;
    unsigned char code[24];
} kShapes[] = {
    // push rbp; mov rbp, rsp; call *rdi; xor eax, eax; pop rbp; ret
    {"framed", {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x31, 0xc0, 0x5d, 0xc3}},
    // sub rsp, 8; call *rdi; add rsp, 8; ret: as CPython's
    {"trampoline", {0x48, 0x83, 0xec, 0x08, 0xff, 0xd7, 0x48, 0x83, 0xc4, 0x08, 0xc3}},
    // push rbp; mov ebp, 1; call *rdi; xor eax, eax; pop rbp; ret
    {"scratch", {0x55, 0xbd, 1, 0, 0, 0, 0xff, 0xd7, 0x31, 0xc0, 0x5d, 0xc3}},
    // sub rsp, 8; call *rdi; xor eax, eax; add rsp, 8; ret
    {"frameless", {0x48, 0x83, 0xec, 0x08, 0xff, 0xd7, 0x31, 0xc0, 0x48, 0x83, 0xc4, 0x08, 0xc3}},
};
enum { kReturnColumn = 16 };

// Gives the last shape a frame of this size, with the return address at its top, and writes the rules for
// that.
static void set_frame(unsigned char* code, unsigned char bytes, unsigned char* rules) {
    code[3] = code[11] = bytes - 8;
    memcpy(rules, (unsigned char[]){0x0c, 7, bytes, 0x80 + kReturnColumn, 1}, 5);
}
#else
// Except in the trampoline, the return is an indirect jump, so that the epilogue gives nothing away.
static const struct {
    const char* name;
    uint32_t code[6];
} kShapes[] = {
    // stp x29, x30, [sp, #-48]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #48; br x30
    {"framed", {0xa9bd7bfd, 0x910003fd, 0xd63f0000, 0xa8c37bfd, 0xd61f03c0}},
    // The same with 16 bytes and `ret`: as CPython's
    {"trampoline", {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0}},
    // stp x29, x30, [sp, #-16]!; mov x29, #1; blr x0; ldp x29, x30, [sp], #16; br x30
    {"scratch", {0xa9bf7bfd, 0xd280003d, 0xd63f0000, 0xa8c17bfd, 0xd61f03c0}},
    // str x30, [sp, #-16]!; sub sp, sp, #0; blr x0; add sp, sp, #0; ldr x30, [sp], #16; br x30
    {"frameless", {0xf81f0ffe, 0xd10003ff, 0xd63f0000, 0x910003ff, 0xf84107fe, 0xd61f03c0}},
};
enum { kReturnColumn = 30 };

// Gives the last shape a frame of this size, with the return address at its top, and writes the rules for
// that.
static void set_frame(uint32_t* code, unsigned char bytes, unsigned char* rules) {
    code[1] |= (bytes - 16) << 10;
    code[3] |= (bytes - 16) << 10;
    memcpy(rules, (unsigned char[]){0x0c, 31, bytes, 0x80 + kReturnColumn, 2}, 5);
}
#endif
enum { kCodeBytes = sizeof kShapes[0].code };

struct __attribute__((packed, aligned(8))) Table {
    uint32_t cie_length, cie_id;
    unsigned char version, augmentation, code_alignment, data_alignment, return_column, initial_rules[7];
    uint32_t fde_length, cie_distance;
    void* start;
    uint64_t size;
    unsigned char rules[4];
    uint32_t end;
};

FRAME static void called_back(void) { KEEP(malloc(4321)); }
FRAME static void called_earlier(void) { KEEP(malloc(1234)); }
FRAME static void enters(void* code, void (*callee)(void)) {
    __builtin___clear_cache(code, (char*)code + kCodeBytes);
    ((void (*)(void (*)(void)))code)(callee);
}

// Runs a function with a frame of this size, which only its table tells.
FRAME static void run_registered(void* code, unsigned char frame_bytes, void (*callee)(void)) {
    memcpy(code, kShapes[3].code, kCodeBytes);
    struct Table table = {16, 0, 1, 0, 1, 0x78, kReturnColumn, {0}, 24, 24, code, kCodeBytes, {0}, 0};
    set_frame(code, frame_bytes, table.initial_rules);
    register_frame(&table);
    enters(code, callee);
    deregister_frame(&table);
}

static void write_map(void* code, const char* name) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE* map = fopen(path, "w");
    fprintf(map, "nonsense\n\n%p %x %s\r\n", code, kCodeBytes, name);
    fclose(map);
    puts(path);
}

int main(int count, char** words) {
    void* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (strcmp(words[1], "registered") == 0) {
        run_registered(code, 16, called_earlier);
        run_registered(code, 48, called_back);
        return 0;
    }
    for (size_t shape = 0; shape < sizeof kShapes / sizeof *kShapes; ++shape) {
        if (strcmp(words[1], kShapes[shape].name) == 0) memcpy(code, kShapes[shape].code, kCodeBytes);
    }
    if (count == 4 && strcmp(words[2], "early") == 0) write_map(code, words[3]);
    enters(code, called_back);
    if (count == 4 && strcmp(words[2], "late") == 0) write_map(code, words[3]);
}
