// Embeds Python, and runs each argument after the first as code, in an interpreter of its own. The first is
// the library to load, or is empty if Python is linked in.
#include <dlfcn.h>

#include "target.h"

FRAME static int host_runs(void* python, const char* code) {
    void (*initialize)(void) = dlsym(python, "Py_Initialize");
    int (*run)(const char*) = dlsym(python, "PyRun_SimpleString");
    int (*finalize)(void) = dlsym(python, "Py_FinalizeEx");
    initialize();
    return run(code) | finalize();
}

int main(int count, char** arguments) {
    void* python = dlopen(arguments[1][0] != '\0' ? arguments[1] : NULL, RTLD_NOW | RTLD_GLOBAL);
    if (python == NULL) return 2;
    for (int i = 2; i < count; ++i) {
        if (host_runs(python, arguments[i]) != 0) return 1;
    }
    return 0;
}
