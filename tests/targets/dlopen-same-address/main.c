#include <dlfcn.h>

#include "target.h"

typedef void* entry_fn(size_t);

static entry_fn* load(const char* path, const char* name, void** library) {
    CHECK(*library = dlopen(path, RTLD_NOW));
    entry_fn* entry = (entry_fn*)dlsym(*library, name);
    CHECK(entry);
    /* The addresses are equal in a plain run, but a profiler may move them: not on stdout. */
    fprintf(stderr, "%s at %p\n", name, (void*)entry);
    return entry;
}

FRAME void host_keeps(entry_fn* entry, size_t size) { KEEP(entry(size)); }
FRAME void host_releases(entry_fn* entry) { free(entry(64)); }

int main(void) {
    for (int i = 0; i < 6; i++) {
        void* library;
        entry_fn* entry = i % 2 ? load("./libsecond.so", "birch_entry", &library)
                                : load("./libfirst.so", "aspen_entry", &library);
        host_keeps(entry, i % 2 ? 70000 : 300);
        host_releases(entry);
        CHECK(dlclose(library) == 0);
    }
    puts("ok");
}
