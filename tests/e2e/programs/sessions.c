// Ends its recording and begins another, over and over, while other threads allocate.
#include <dlfcn.h>
#include <pthread.h>

#include "target.h"

static volatile int done;

FRAME void while_recorded(size_t size) { KEEP(malloc(size)); }
FRAME void while_ended(void) { KEEP(malloc(9)); }

static void* churn(void* arg) {
    while (!done) free(malloc(40)), sched_yield();
    return arg;
}

static int count_mappings(void) {
    FILE* maps = fopen("/proc/self/maps", "r");
    int lines = 0;
    for (int c; (c = getc(maps)) != EOF;) lines += c == '\n';
    return fclose(maps), lines;
}

int main(int argc, char** argv) {
    int (*end)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "memreel_session_end");
    int (*begin)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "memreel_session_begin");
    CHECK(argc == 2 && end && begin);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) CHECK(!pthread_create(&threads[i], NULL, churn, NULL));
    int mappings = 0;
    for (int round = 1; round < atoi(argv[1]); round++) {
        while_recorded(1000 * round);
        sched_yield();
        while (!end()) sched_yield();
        while_ended();
        if (round == 1) mappings = count_mappings();
        // Each of the other threads may yet get an arena from malloc, which is two mappings.
        CHECK(count_mappings() <= mappings + 4);
        CHECK(begin());
    }
    while_recorded(1000 * atoi(argv[1]));
    done = 1;
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}
