// Live blocks under names that other tools' formats stumble on, and enough time for a timeline.
#include <unistd.h>

#include <cstdlib>

#include "memreel/memreel.h"

void* volatile sink;

template <class First, class Second>
__attribute__((noinline)) void keep(size_t size) {
    sink = malloc(size);
}

__attribute__((always_inline)) inline void inlined() { keep<int, char>(300'000); }

int main(int argc, char** argv) {
    static char arena[5000];
    inlined();
    memreel_mark("early");
    [](size_t size) { keep<long, long>(size); }(200'000);
    for (int round = 0; round < 50; ++round) keep<char, char>(10);
    memreel_allocate(memreel_heap_create(argc > 1 ? argv[1] : "pool"), arena, sizeof arena);
    if (getenv("SLOW") != nullptr) usleep(150'000);
    free(sink = malloc(1'000'000));
    return 0;
}
