#include <errno.h>
#include <unistd.h>

#include "target.h"

#define FAILS(call, error) CHECK((call) == -1 && errno == (error))

FRAME void kept_before(void) { KEEP(malloc(1400)); }
FRAME void* released_after(void) { return malloc(999); }
FRAME void kept_after(void) { KEEP(malloc(2800)); }

int main(int argc, char** argv) {
    CHECK(argc == 1);
    kept_before();
    void* p = released_after();
    FAILS(execve("./missing", argv, environ), ENOENT);
    FAILS(execv("./main.c", argv), EACCES);
    FAILS(execvp("no-such-program", argv), ENOENT);
    FAILS(execvpe("no-such-program", argv, environ), ENOENT);
    FAILS(execl("./missing", "missing", (char*)NULL), ENOENT);
    FAILS(execlp("no-such-program", "missing", (char*)NULL), ENOENT);
    FAILS(execle("./missing", "missing", (char*)NULL, environ), ENOENT);
    FAILS(fexecve(999, argv, environ), EBADF);
    free(p);
    kept_after();
    puts("ok");
}
