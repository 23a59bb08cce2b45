#include <string.h>
#include <sys/mman.h>

#include "target.h"

typedef void* allocate_fn(size_t);
typedef void* generated_fn(size_t, allocate_fn*);

void* bare_function(size_t size);

FRAME void* called_by_generated(size_t size) { return malloc(size); }
// Had the block been missed, this would be an anomaly.
FRAME void adopts_block(void* block) { KEEP(realloc(block, 3450)); }
FRAME void ordinary_keeps(void) { KEEP(malloc(60)); }
FRAME void ordinary_caller(void) { ordinary_keeps(); }

int main(void) {
    KEEP(bare_function(1250));

#if defined(__x86_64__)
    // push %rbp; mov $1, %ebp; call *%rsi; pop %rbp; ret
    static const unsigned char code[] = {0x55, 0xbd, 1, 0, 0, 0, 0xff, 0xd6, 0x5d, 0xc3};
#else
    // stp x29, x30, [sp, #-16]!; mov x29, #1; blr x1; ldp x29, x30, [sp], #16; ret
    static const unsigned code[] = {0xa9bf7bfd, 0xd280003d, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#endif
    void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, (char*)page + sizeof code);
    CHECK(!mprotect(page, 4096, PROT_READ | PROT_EXEC));
    generated_fn* generated = (generated_fn*)page;
    KEEP(generated(2350, called_by_generated));
    adopts_block(generated(70, malloc));

    ordinary_caller();
    puts("ok");
}
