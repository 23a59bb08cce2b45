#include <dlfcn.h>
#include <malloc.h>
#include <string.h>

#include "target.h"

extern "C" int lookups_done;

// The first use of each function, which is when a lazy hook would call dlsym and clear the message.
FRAME void every_allocator() {
    free(realloc(calloc(3, 5), 500));
    free(aligned_alloc(64, 64));
    free(memalign(64, 64));
    free(valloc(10));
    delete new int;
    KEEP(new char[77]);
}

static void expect_error(const char* name) {
    const char* message = dlerror();
    CHECK(message && strstr(message, name));
    CHECK(!dlerror());
}

int main() {
    CHECK(lookups_done);
    expect_error("left_pending");
    CHECK(!dlsym(RTLD_DEFAULT, "missing_in_main"));
    every_allocator();
    expect_error("missing_in_main");
    puts("ok");
}
