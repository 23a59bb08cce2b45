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
FRAME static void enters(void* code, void (*callee)(void)) { ((void (*)(void (*)(void)))code)(callee); }

// Runs a function with a frame of this size, which only its table tells.
FRAME static void run_registered(unsigned char* code, unsigned char frame_bytes, void (*callee)(void)) {
    memcpy(code, kShapes[3].code, kCodeBytes);
    code[3] = code[11] = frame_bytes;
    // At first the CFA is rsp + 8, with the return address below it. After 4 bytes the frame is there.
    struct Table table = {16,
                          0,
                          1,
                          0,
                          1,
                          0x78,
                          16,
                          {0x0c, 7, 8, 0x90, 1},
                          24,
                          24,
                          code,
                          kCodeBytes,
                          {0x44, 0x0e, frame_bytes + 8},
                          0};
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
        run_registered(code, 8, called_earlier);
        run_registered(code, 40, called_back);
        return 0;
    }
    for (size_t shape = 0; shape < sizeof kShapes / sizeof *kShapes; ++shape) {
        if (strcmp(words[1], kShapes[shape].name) == 0) memcpy(code, kShapes[shape].code, kCodeBytes);
    }
    if (count == 4 && strcmp(words[2], "early") == 0) write_map(code, words[3]);
    enters(code, called_back);
    if (count == 4 && strcmp(words[2], "late") == 0) write_map(code, words[3]);
}
