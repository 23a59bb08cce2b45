#include <stdint.h>
#include <sys/mman.h>

#include "target.h"

void* false_base(size_t size, uintptr_t base);
void* false_offset(size_t size);

FRAME void ordinary_keeps(void) { KEEP(malloc(60)); }
FRAME void ordinary_caller(void) { ordinary_keeps(); }

int main(void) {
    char* pages = mmap(NULL, 2 * MAX_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && !munmap(pages + MAX_PAGE, MAX_PAGE));
    const uintptr_t forbidden = (uintptr_t)pages, above_stack = (uintptr_t)&pages + (64 << 20);
    const uintptr_t bases[] = {0,           forbidden,       forbidden + MAX_PAGE,
                               above_stack, UINTPTR_MAX / 2, UINTPTR_MAX - 15};
    for (int i = 0; i < 6; i++) KEEP(false_base(110, bases[i]));
    KEEP(false_offset(220));
    ordinary_caller();
    puts("ok");
}
