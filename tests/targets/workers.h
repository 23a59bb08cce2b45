// Four threads that each leave 250 bytes, for the cases that start threads under a resource limit.
#pragma once

#include <pthread.h>

#include "target.h"

FRAME void thread_keeps(void) { KEEP(malloc(250)); }
FRAME void thread_scratch(void) { free(malloc(80)); }

static void* run_thread(void* arg) {
    for (int i = 0; i < 20000; i++) thread_scratch();
    thread_keeps();
    return arg;
}

static void run_threads(void) {
    pthread_t threads[4];
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 1 << 18));
    for (int i = 0; i < 4; i++) CHECK(!pthread_create(&threads[i], &attributes, run_thread, NULL));
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}
