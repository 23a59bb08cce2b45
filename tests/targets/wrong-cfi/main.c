#include <stdint.h>
#include <sys/mman.h>

#include "target.h"

void* false_base(size_t size, uintptr_t base);
void* false_offset(size_t size);

FRAME void ordinary_keeps(void) { KEEP(malloc(60)); }
FRAME void ordinary_caller(void) { ordinary_keeps(); }

int main(void) {
    char* pages = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && !munmap(pages + 4096, 4096));
    const uintptr_t forbidden = (uintptr_t)pages, above_stack = (uintptr_t)&pages + (64 << 20);
    const uintptr_t bases[] = {0,           forbidden,       forbidden + 4096,
                               above_stack, UINTPTR_MAX / 2, UINTPTR_MAX - 15};
    for (int i = 0; i < 6; i++) KEEP(false_base(110, bases[i]));
    KEEP(false_offset(220));
    ordinary_caller();
    puts("ok");
}
