#include <pthread.h>
#include <unistd.h>

#include "plugin.h"
#include "target.h"

static pthread_t main_thread;

FRAME void* left_by_main(void) { return malloc(800); }
FRAME void survivor_keeps(entry_fn* entry) { KEEP(entry(4100)); }

static void* survive(void* block) {
    CHECK(!pthread_join(main_thread, NULL));
    usleep(200000);  // time for a profiler to take the process for dead
    survivor_keeps(load_plugin("./libplugin.so"));
    puts("ok");
    free(block);
    return NULL;
}

int main(void) {
    pthread_t survivor;
    main_thread = pthread_self();
    CHECK(!pthread_create(&survivor, NULL, survive, left_by_main()));
    pthread_exit(NULL);
}
