#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "target.h"
#include "workers.h"

FRAME void* large_block(void) { return malloc(128 << 20); }

int main(int argc, char** argv) {
    mallopt(M_ARENA_MAX, 1);  // each further arena would reserve 64 MiB
    CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){256 << 20, 256 << 20}));
    run_threads();
    CHECK(large_block());
    if (argc == 1) return execl(argv[0], argv[0], "again", (char*)NULL);
    puts("ok");
}
