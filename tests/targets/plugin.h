#pragma once

#include <dlfcn.h>

#include "target.h"

typedef void* entry_fn(size_t);

// Inlined, because dlopen searches the RUNPATH of its caller.
static INLINED entry_fn* load_plugin(const char* path) {
    void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    CHECK(library);
    entry_fn* entry = (entry_fn*)dlsym(library, "plugin_entry");
    CHECK(entry);
    return entry;
}
