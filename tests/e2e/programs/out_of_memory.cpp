// Runs out of memory in the way that its argument names.
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <new>
#include <string>

#include "target.h"

constexpr size_t kTooMuch = size_t{1} << 60;
void* volatile sink;

FRAME void innocent() { sink = malloc(3 << 20); }

// As a container's limit does, this kills memreel too. The test has given the two a process group of their
// own.
FRAME void spike(size_t block_bytes, size_t blocks) {
    for (size_t block = 0; block < blocks; ++block) sink = malloc(block_bytes);
    kill(0, SIGKILL);
}

FRAME void by_malloc() { sink = malloc(kTooMuch + 1); }
FRAME void by_calloc() { sink = calloc(kTooMuch, kTooMuch); }
FRAME void by_realloc() { sink = realloc(malloc(8), kTooMuch + 2); }
FRAME void by_posix_memalign() {
    void* block = nullptr;
    if (posix_memalign(&block, 64, kTooMuch + 3) == 0) abort();
    // This one is malformed, and no lack of memory.
    if (posix_memalign(&block, 3, 100) == 0) abort();
}
FRAME void by_nothrow_new() { sink = operator new(kTooMuch + 4, std::nothrow); }
FRAME void by_mmap() { sink = mmap(nullptr, kTooMuch + 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }
FRAME void read_table() { sink = operator new(kTooMuch); }

FRAME void fill_up() {
    const rlimit limit{400 << 20, 400 << 20};
    setrlimit(RLIMIT_AS, &limit);
    while ((sink = malloc(1 << 20)) != nullptr) {
    }
    abort();
}

int main(int /*count*/, char** arguments) {
    const std::string way = arguments[1];
    innocent();
    if (way == "spike") spike(std::stoul(arguments[2]), std::stoul(arguments[3]));
    if (way == "bad_alloc") read_table();
    if (way == "limit") fill_up();
    by_malloc();
    by_calloc();
    by_realloc();
    by_posix_memalign();
    by_nothrow_new();
    by_mmap();
    if (way == "survive") return 0;
    for (int block = 0; block < 1000; ++block) free(sink = malloc(100));
    abort();
}
