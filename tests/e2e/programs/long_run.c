// A server in small: blocks that it keeps from its start, an early peak, and then requests without end, each
// with a stack, a scope, a mark and now and then a thread that no earlier one had.
//
//   long_run REQUESTS    with 0, it serves until the file `stop` exists
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "memreel/memreel.h"
#include "target.h"

void* kept[100];
void* recent[64];

FRAME void keep_from_start(void) {
    for (int index = 0; index < 100; ++index) kept[index] = malloc(1000);
}

FRAME void early_peak(void) { free(malloc(50000000)); }

FRAME void* left(unsigned long path, int depth);
FRAME void* right(unsigned long path, int depth) {
    return depth == 0 ? malloc(48) : ((path & 1) != 0 ? left : right)(path / 2, depth - 1);
}
FRAME void* left(unsigned long path, int depth) {
    return depth == 0 ? malloc(48) : ((path & 1) == 0 ? left : right)(path / 2, depth - 1);
}

static void* helper(void* name) {
    prctl(PR_SET_NAME, name);
    free(malloc(16));
    return NULL;
}

FRAME void serve(unsigned long request) {
    char name[32];
    snprintf(name, sizeof name, "r%lu", request);
    memreel_scope_push("request", name);
    free(recent[request % 64]);
    recent[request % 64] = left(request * 2654435761U, 24);
    memreel_scope_pop();
    if (request % 100 == 0) memreel_mark(name);
    if (request % 500 != 0) return;
    pthread_t thread;
    pthread_create(&thread, NULL, helper, name);
    pthread_join(thread, NULL);
}

int main(int count, char** arguments) {
    const unsigned long requests = count > 1 ? strtoul(arguments[1], NULL, 10) : 0;
    keep_from_start();
    early_peak();
    for (unsigned long request = 0; request < requests; ++request) serve(request);
    if (requests != 0) return 0;
    fclose(fopen("ready", "w"));
    for (unsigned long request = 0; access("stop", F_OK) != 0; ++request) {
        serve(request);
        if (request % 8 == 0) usleep(1000);
    }
    return 0;
}
