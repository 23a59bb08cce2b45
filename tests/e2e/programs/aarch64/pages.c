// Keeps a small block on each of 100 pages, and writes to 10 pages of a mapping.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "target.h"

enum { kPinnedPages = 100, kMappedPages = 20 };

FRAME void pin_pages(size_t page) {
    static void* fillers[kPinnedPages];
    // With their headers, the two blocks take two pages.
    for (int i = 0; i < kPinnedPages; ++i) {
        fillers[i] = memset(malloc(2 * page - 56), 1, 2 * page - 56);
        KEEP(memset(malloc(40), 1, 40));
    }
    for (int i = 0; i < kPinnedPages; ++i) free(fillers[i]);
}

FRAME void map_pages(size_t page) {
    // The kernel rounds both lengths up.
    char* pages =
        mmap(NULL, kMappedPages * page + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && munmap(pages + kMappedPages * page, 1) == 0);
    for (int i = 0; i < kMappedPages; i += 2) pages[i * page] = 1;
}

int main(void) {
    const size_t page = getpagesize();
    pin_pages(page);
    map_pages(page);
}
