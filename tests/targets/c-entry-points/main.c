#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <string.h>

#include "target.h"

/* Runs a call that succeeds and checks that it left errno alone. */
#define QUIET(call) (errno = EDOM, (void)(call), CHECK(errno == EDOM))
#define FAILS(call) (errno = 0, CHECK((call) == NULL && errno == ENOMEM))
#define ALIGNED(p, n) CHECK((p) && (uintptr_t)(p) % (n) == 0)

static volatile size_t too_big = SIZE_MAX / 2;
static void* p;

FRAME void via_malloc(void) {
    QUIET(p = malloc(101));
    CHECK(malloc_usable_size(p) >= 101);
}
FRAME void via_calloc(void) {
    QUIET(p = calloc(7, 29));
    CHECK(((char*)p)[202] == 0);
}
FRAME void via_null_realloc(void) { QUIET(p = realloc(NULL, 307)); }
FRAME void via_reallocarray(void) {
    QUIET(p = reallocarray(NULL, 3, 5));
    QUIET(p = reallocarray(p, 11, 37));
}
FRAME void via_posix_memalign(void) {
    QUIET(CHECK(posix_memalign(&p, 256, 503) == 0));
    ALIGNED(p, 256);
}
FRAME void via_aligned_alloc(void) {
    QUIET(p = aligned_alloc(128, 640));
    ALIGNED(p, 128);
}
FRAME void via_memalign(void) {
    QUIET(p = memalign(512, 701));
    ALIGNED(p, 512);
}
FRAME void via_valloc(void) {
    QUIET(p = valloc(809));
    ALIGNED(p, 4096);
}
FRAME void via_strdup(void) { QUIET(p = strdup("twelve chars")); }
FRAME void via_strndup(void) { QUIET(p = strndup("twelve chars", 6)); }

FRAME void first_owner(void) { p = malloc(50); }
FRAME void grows_block(void) { QUIET(p = realloc(p, 300000)); }
FRAME void shrinks_block(void) { QUIET(p = realloc(p, 33)); }
FRAME void resized_to_zero(void) {
    p = malloc(4444);
    p = realloc(p, 0);
    CHECK(p == NULL);
}
FRAME void survives_failure(void) { p = malloc(911); }

FRAME void failing_calls(void) {
    FAILS(realloc(p, too_big));
    FAILS(reallocarray(p, too_big, 4));
    FAILS(malloc(too_big));
    FAILS(calloc(too_big, 4));
    FAILS(aligned_alloc(64, too_big & ~63ul));
    void* before = p;
    CHECK(posix_memalign(&p, 3, 100) == EINVAL && p == before);
}

FRAME void all_released(void) {
    void (*const makers[])(void) = {via_malloc,         via_calloc,        via_null_realloc, via_reallocarray,
                                    via_posix_memalign, via_aligned_alloc, via_memalign,     via_valloc,
                                    via_strdup,         via_strndup};
    for (int i = 0; i < 10; i++) {
        makers[i]();
        QUIET(free(p));
    }
    QUIET(free(malloc(0)));
    QUIET(free(NULL));
}

int main(void) {
    all_released();
    via_malloc(), via_calloc(), via_null_realloc(), via_reallocarray(), via_posix_memalign();
    via_aligned_alloc(), via_memalign(), via_valloc(), via_strdup(), via_strndup();
    first_owner(), grows_block();
    first_owner(), shrinks_block();
    survives_failure(), failing_calls();
    puts("ok");
    resized_to_zero(); /* last, so that no later block takes over its address */
}
