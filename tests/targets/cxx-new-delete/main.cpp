#include <errno.h>
#include <stdint.h>
#include <new>

#include "target.h"

// Aligned sizes are multiples of the alignment, so the runtime has nothing to round up.
constexpr std::align_val_t wide{128};
static volatile size_t too_big = SIZE_MAX / 4;
static int handler_calls;

static void check_wide(void* p) { CHECK(p && uintptr_t(p) % 128 == 0); }

FRAME void keep_plain_one() { KEEP(operator new(111)); }
FRAME void keep_plain_array() { KEEP(new char[222]); }
FRAME void keep_nothrow_one() { KEEP(operator new(333, std::nothrow)); }
FRAME void keep_nothrow_array() { KEEP(new (std::nothrow) char[444]); }
FRAME void keep_aligned_one() { check_wide(operator new(128, wide)); }
FRAME void keep_aligned_array() { check_wide(operator new[](256, wide)); }
FRAME void keep_both_one() { check_wide(operator new(384, wide, std::nothrow)); }
FRAME void keep_both_array() { check_wide(operator new[](512, wide, std::nothrow)); }

FRAME void every_delete_form() {
    errno = EDOM;
    operator delete(operator new(1000));
    operator delete[](operator new[](1100));
    operator delete(operator new(1200), 1200);
    operator delete[](operator new[](1300), 1300);
    operator delete(operator new(1400, std::nothrow), std::nothrow);
    operator delete[](operator new[](1500, std::nothrow), std::nothrow);
    operator delete(operator new(1664, wide), wide);
    operator delete[](operator new[](1792, wide), wide);
    operator delete(operator new(1920, wide), 1920, wide);
    operator delete[](operator new[](2048, wide), 2048, wide);
    operator delete(operator new(2176, wide, std::nothrow), wide, std::nothrow);
    operator delete[](operator new[](2304, wide, std::nothrow), wide, std::nothrow);
    operator delete(nullptr);
    CHECK(errno == EDOM);
}

FRAME void failing_new() {
    CHECK(operator new(too_big, std::nothrow) == nullptr);
    std::set_new_handler([] { handler_calls++, std::set_new_handler(nullptr); });
    try {
        KEEP(operator new(too_big));
        CHECK(false);
    } catch (const std::bad_alloc&) {
        CHECK(handler_calls == 1);
    }
}

FRAME void after_bad_alloc() { KEEP(new char[555]); }

int main() {
    keep_plain_one(), keep_plain_array(), keep_nothrow_one(), keep_nothrow_array();
    keep_aligned_one(), keep_aligned_array(), keep_both_one(), keep_both_array();
    failing_new();
    after_bad_alloc();
    puts("ok");
    every_delete_form();
}
