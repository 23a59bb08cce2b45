// As JNI loaders do, it unpacks library.so, loads the copy, gets rid of that, and only then uses the library.
// The copy is at the path that it is given, or else in a memfd.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "target.h"

int main(int count, char** words) {
    const int file = count == 2 ? open(words[1], O_CREAT | O_WRONLY, 0700) : memfd_create("codec", 0);
    CHECK(sendfile(file, open("library.so", O_RDONLY), NULL, 1 << 24) > 0);
    char descriptor_path[32];
    snprintf(descriptor_path, sizeof descriptor_path, "/proc/self/fd/%d", file);
    void* library = dlopen(count == 2 ? words[1] : descriptor_path, RTLD_NOW);
    CHECK(library != NULL);
    close(file);
    if (count == 2) unlink(words[1]);
    ((void (*)(int))dlsym(library, "load_level"))(1);
}
