#include <cstdint>
#include <exception>
#include <new>

#include "target.h"

static volatile size_t too_big = SIZE_MAX / 4;
static int handler_calls;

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

FRAME void* after_bad_alloc(size_t size) { return new char[size]; }

extern "C" FRAME void* plugin_entry(size_t size) {
    // The first use of exceptions allocates the runtime's thread-local data.
    CHECK(std::uncaught_exceptions() == 0);
    failing_new();
    return after_bad_alloc(size);
}
