#include <dlfcn.h>
#include <string.h>

#include "target.h"

int lookups_done;

FRAME void constructor_keeps(void) { KEEP(malloc(640)); }

__attribute__((constructor)) static void look_up(void) {
    CHECK(!dlsym(RTLD_DEFAULT, "missing_early"));
    constructor_keeps();
    const char* message = dlerror();
    CHECK(message && strstr(message, "missing_early"));
    CHECK(dlsym(RTLD_NEXT, "puts") && !dlerror());
    CHECK(!dlsym(RTLD_DEFAULT, "left_pending"));
    lookups_done = 1;
}
