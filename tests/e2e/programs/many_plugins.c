// Loads each library that it is given, and keeps a block of 10 bytes from it.
#include <dlfcn.h>

#include "target.h"

int main(int count, char** words) {
    for (int i = 1; i < count; i++) {
        void* plugin = dlopen(words[i], RTLD_NOW);
        CHECK(plugin);
        KEEP(((void* (*)(size_t))dlsym(plugin, "plugin_allocate"))(10));
    }
}
