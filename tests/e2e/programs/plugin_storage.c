// Holds one block only in a thread-local variable of a plugin, and one only in a key. With -DPLUGIN it is
// that plugin.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "target.h"

#ifdef PLUGIN
__thread void* t_held;
void hold(void) { t_held = malloc(3000); }
#else
static pthread_barrier_t ready;

static FRAME void lose(void) { KEEP(malloc(500)); }

static FRAME void wipe_stack(void) {
    volatile char bytes[8192];
    for (size_t i = 0; i < sizeof bytes; ++i) bytes[i] = 0;
}

static void* in_thread(void* hold) {
    pthread_key_t key;
    ((void (*)(void))hold)();
    CHECK(pthread_key_create(&key, NULL) == 0 && pthread_setspecific(key, malloc(700)) == 0);
    wipe_stack();
    pthread_barrier_wait(&ready);
    for (;;) pause();
}

int main(void) {
    void* hold = dlsym(dlopen("./plugin.so", RTLD_NOW), "hold");
    pthread_t thread;
    pthread_barrier_init(&ready, NULL, 2);
    CHECK(hold != NULL && pthread_create(&thread, NULL, in_thread, hold) == 0);
    pthread_barrier_wait(&ready);
    ((void (*)(void))hold)();
    lose();
}
#endif
