#include <sys/resource.h>
#include <unistd.h>
#include <new>

#include "target.h"

constexpr size_t kMiB = 1 << 20;

static char* reserve;

FRAME char* make_reserve() { return new char[256 * kMiB]; }
FRAME void handler_keeps() { KEEP(new char[88]); }
FRAME void second_attempt() { KEEP(new char[200 * kMiB]); }

static void release_reserve() {
    delete[] reserve;
    reserve = nullptr;
    handler_keeps();
    std::set_new_handler(nullptr);
}

static size_t mapped_bytes() {
    size_t pages = 0;
    FILE* file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%zu", &pages) == 1 && !fclose(file));
    return pages * getpagesize();
}

int main() {
    reserve = make_reserve();
    const rlim_t most = mapped_bytes() + 64 * kMiB;
    const rlimit limit{most, most};
    CHECK(!setrlimit(RLIMIT_AS, &limit));
    std::set_new_handler(release_reserve);
    second_attempt();
    CHECK(!reserve);
    puts("ok");
}
