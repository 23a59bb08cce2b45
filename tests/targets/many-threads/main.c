#include <pthread.h>

#include "target.h"

enum { WAVES = 250, WIDTH = 8 };

FRAME void leave_behind(void) { KEEP(malloc(72)); }
FRAME void* hand_to_joiner(void) { return malloc(200); }

FRAME void* brief_thread(void* arg) {
    (void)arg;
    leave_behind();
    return hand_to_joiner();
}

int main(void) {
    for (int wave = 0; wave < WAVES; wave++) {
        pthread_t threads[WIDTH];
        for (int i = 0; i < WIDTH; i++) CHECK(!pthread_create(&threads[i], NULL, brief_thread, NULL));
        for (int i = 0; i < WIDTH; i++) {
            void* result;
            pthread_join(threads[i], &result);
            free(result);
        }
    }
    puts("ok");
}
