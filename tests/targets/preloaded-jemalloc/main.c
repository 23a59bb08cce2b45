#include <dlfcn.h>
#include <unistd.h>

#include "target.h"

typedef int mallctl_fn(const char* name, void* out, size_t* out_size, void* in, size_t in_size);

FRAME void* first_image(void) { return malloc(1700); }
FRAME void* second_image(void) { return malloc(2900); }

int main(int argc, char** argv) {
    mallctl_fn* mallctl = (mallctl_fn*)dlsym(RTLD_DEFAULT, "mallctl");
    void* block = argc == 1 ? first_image() : second_image();
    unsigned arena;
    size_t size = sizeof arena;
    CHECK(mallctl && mallctl("arenas.lookup", &arena, &size, &block, sizeof block) == 0);
    if (argc == 1) CHECK(execl(argv[0], argv[0], "again", (char*)NULL) == 0);
    puts("ok");
}
