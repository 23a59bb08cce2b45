// Gives libgcc an unwind table for generated code that, like LuaJIT's, has no rule for the return address.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unwind.h>

#include "target.h"

extern void register_frame(void* table) __asm__("__register_frame");

#if defined(__x86_64__)
// push rbp; call *rdi; pop rbp; ret
static const unsigned char kCode[] = {0x55, 0xff, 0xd7, 0x5d, 0xc3};
enum { kReturnColumn = 16 };
#else
// str x30, [sp, #-16]!; blr x0; ldr x30, [sp], #16; ret
static const uint32_t kCode[] = {0xf81f0ffe, 0xd63f0000, 0xf84107fe, 0xd65f03c0};
enum { kReturnColumn = 30 };
#endif

static struct __attribute__((packed, aligned(8))) {
    uint32_t cie_length, cie_id;
    unsigned char version, augmentation, code_alignment, data_alignment, return_column, no_rules[3];
    uint32_t fde_length, cie_distance;
    void* start;
    uint64_t size;
    uint32_t end;
} table = {12, 0, 1, 0, 1, 0x78, kReturnColumn, {0}, 20, 20, NULL, sizeof kCode, 0};

static _Unwind_Reason_Code go_on(struct _Unwind_Context* context, void* unused) { return _URC_NO_REASON; }

FRAME static void called_back(void) { KEEP(malloc(4321)); }

int main(void) {
    table.start = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(table.start, kCode, sizeof kCode);
    __builtin___clear_cache(table.start, (char*)table.start + sizeof kCode);
    register_frame(&table);
    // libgcc now sorts the table, and allocates for that.
    _Unwind_Backtrace(go_on, NULL);
    ((void (*)(void (*)(void)))table.start)(called_back);
}
