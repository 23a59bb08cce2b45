#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "target.h"
#include "workers.h"

int main(void) {
    CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16}));
    while (dup(1) >= 0) continue;
    CHECK(errno == EMFILE);
    run_threads();
    puts("ok");
}
