#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target.h"

enum { LAST_FD = 1000, ROUNDS = 100000 };

FRAME void before_closing(void) { KEEP(malloc(1500)); }
FRAME void* released_later(void) { return malloc(2500); }
FRAME void while_reused(void) { KEEP(malloc(30)); }
FRAME void scratch_work(int i) { free(malloc(16 + i % 300)); }

int main(void) {
    before_closing();
    void* early = released_later();

    CHECK(close_range(3, ~0u, 0) == 0);
    int file = open("data", O_RDWR | O_CREAT | O_TRUNC, 0600);
    CHECK(file >= 0 && write(file, "mine", 4) == 4);
    for (int fd = 3; fd <= LAST_FD; fd++) CHECK(dup2(file, fd) == fd);

    for (int i = 0; i < ROUNDS; i++) {
        scratch_work(i);
        if (i % 100 == 0) while_reused();
    }
    free(early);

    char text[4];
    struct stat info;
    for (int fd = 3; fd <= LAST_FD; fd++) CHECK(fstat(fd, &info) == 0 && info.st_size == 4);
    CHECK(lseek(file, 0, SEEK_CUR) == 4 && pread(file, text, 4, 0) == 4 && !memcmp(text, "mine", 4));
    puts("ok");
}
