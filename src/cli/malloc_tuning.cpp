#include "cli/malloc_tuning.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace memreel::cli {

// With glibc's defaults, page faults take a third of a query's time. So all threads share one heap, which is
// never trimmed below its first size and begins in huge pages. Any of this may fail, and then costs only
// speed.
void tune_malloc_for_query() {
    constexpr int kMiB = 1 << 20;
    constexpr int kHugeBytes = 128 * kMiB;
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 32 * kMiB);
    mallopt(M_TRIM_THRESHOLD, 2 * kHugeBytes);

    char* const begin = static_cast<char*>(sbrk(0));
    mallopt(M_TOP_PAD, kHugeBytes);
    void* volatile grows_the_heap = std::malloc(kMiB);
    std::free(grows_the_heap);
    mallopt(M_TOP_PAD, kMiB);
    madvise(begin, static_cast<size_t>(static_cast<char*>(sbrk(0)) - begin), MADV_HUGEPAGE);
}

}  // namespace memreel::cli
