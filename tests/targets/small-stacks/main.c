#include <limits.h>
#include <pthread.h>
#include <string.h>

#include "target.h"

enum { THREADS = 8 };

FRAME void cramped_keeps(void) { KEEP(malloc(640)); }
FRAME void cramped_scratch(void) {
    for (int i = 0; i < 2000; i++) free(malloc(32 + i % 100));
}

FRAME void* cramped_thread(void* arg) {
    char buffer[4096];
    memset(buffer, 7, sizeof buffer);
    cramped_keeps();
    cramped_scratch();
    KEEP(buffer);
    CHECK(buffer[0] == 7 && buffer[sizeof buffer - 1] == 7);
    return arg;
}

int main(void) {
    pthread_attr_t attr;
    pthread_t threads[THREADS];
    pthread_attr_init(&attr);
    // musl's least is too little for the buffer.
    CHECK(!pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN < 4608 ? 4608 : PTHREAD_STACK_MIN));
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], &attr, cramped_thread, NULL));
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    puts("ok");
}
