// Does what each letter on its standard input says, and then echoes the letter.
#include <stdlib.h>
#include <unistd.h>

#include "target.h"

static void* volatile kept[1000];
static int count;
static void* volatile cache;

FRAME static void remember(void) { kept[count++] = malloc(1000); }

FRAME static void renew_cache(void) {
    free(cache);
    cache = malloc(50000);
}

// The child allocates once, and then waits until its parent has ended.
FRAME static void start_worker(void) {
    int parent_lives[2];
    int is_ready[2];
    char byte = 0;
    if (pipe(parent_lives) != 0 || pipe(is_ready) != 0) abort();
    if (fork() == 0) {
        close(parent_lives[1]);
        remember();
        if (write(is_ready[1], &byte, 1) != 1) abort();
        _exit((int)read(parent_lives[0], &byte, 1));
    }
    if (read(is_ready[0], &byte, 1) != 1) abort();
}

int main(void) {
    for (char letter = 0; read(0, &letter, 1) == 1;) {
        if (letter == 'r') remember();
        if (letter == 'c') renew_cache();
        if (letter == 'w') start_worker();
        if (write(1, &letter, 1) != 1) abort();
    }
    return 7;
}
