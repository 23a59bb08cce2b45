// The functions that mimalloc 3 has added. Each block that is kept has a size of its own power of two.
#include <mimalloc.h>

#include "target.h"

FRAME static void keeps(mi_theap_t* theap) {
    size_t before, after;
    KEEP(mi_theap_malloc(theap, 1));
    KEEP(mi_theap_zalloc(theap, 2));
    KEEP(mi_theap_calloc(theap, 2, 2));
    KEEP(mi_theap_malloc_small(theap, 8));
    KEEP(mi_wcsdup(L"abc"));
    KEEP(mi_theap_zalloc_small(theap, 32));
    KEEP(mi_heap_zalloc_small(mi_heap_main(), 64));
    KEEP(mi_umalloc_small(128, &after));
    KEEP(mi_umalloc_small(256, &after));
    KEEP(mi_umalloc(512, &after));
    KEEP(mi_ucalloc(4, 256, &after));
    KEEP(mi_umalloc_aligned(2048, 64, &after));
    KEEP(mi_uzalloc_aligned(4096, 64, &after));
    KEEP(mi_theap_malloc_aligned(theap, 8192, 64));
    KEEP(mi_theap_realloc(theap, mi_malloc(3), 16384));
    KEEP(mi_urealloc(mi_malloc(3), 32768, &before, &after));
}

FRAME static void releases(void) {
    size_t size;
    mi_free_small(mi_malloc_small(24));
    mi_ufree(mi_malloc(4000), &size);
    mi_free(mi_realpath("/dev/null", NULL));
}

int main(void) {
    keeps(mi_theap_get_default());
    releases();
}
