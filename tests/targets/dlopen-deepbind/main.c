#include <dlfcn.h>

#include "target.h"

typedef void* allocate_fn(size_t);
typedef void release_fn(void*);

static void* find(const char* library, int flags, const char* name) {
    void* handle = dlopen(library, flags);
    CHECK(handle && dlsym(handle, name));
    return dlsym(handle, name);
}

FRAME void* by_handle(allocate_fn* allocate) { return allocate(1001); }
FRAME void* by_plugin(allocate_fn* allocate) { return allocate(2002); }

FRAME void all_released(allocate_fn* allocate, release_fn* release) {
    for (size_t size = 8; size < 3000; size += 8) {
        free(allocate(size));
        release(malloc(size));
    }
}

int main(void) {
    CHECK(by_handle((allocate_fn*)find("libc.so.6", RTLD_NOW, "malloc")));
    allocate_fn* allocate = (allocate_fn*)find("./plugin.so", RTLD_NOW | RTLD_DEEPBIND, "plugin_allocate");
    CHECK(by_plugin(allocate));
    all_released(allocate, (release_fn*)find("./plugin.so", RTLD_NOW, "plugin_release"));
    puts("ok");
}
