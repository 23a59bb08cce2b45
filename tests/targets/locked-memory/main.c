#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "target.h"
#include "workers.h"

static char ballast[3 << 20];

int main(void) {
    mallopt(M_ARENA_MAX, 1);
    CHECK(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 << 20, 8 << 20}));
    // The limit does not bind root.
    CHECK(getuid() != 0 || !seteuid(65534));
    for (int i = 0; i < 200000; i++) thread_scratch();
    CHECK(!mlockall(MCL_CURRENT | MCL_FUTURE));
    // Locked memory cannot be discarded.
    CHECK(madvise(ballast + -(size_t)ballast % MAX_PAGE, MAX_PAGE, MADV_DONTNEED) != 0);
    run_threads();
    CHECK(!seteuid(getuid()));
    puts("ok");
}
