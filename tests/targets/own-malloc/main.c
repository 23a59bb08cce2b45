#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "target.h"

extern void* early_block;

FRAME void* kept_malloc(void) { return malloc(2002); }
FRAME void* kept_calloc(void) { return calloc(7, 13); }
FRAME void* kept_text(void) { return strdup("hello"); }
FRAME void* first_owner(void) { return malloc(20); }
FRAME void* kept_realloc(void* block) { return realloc(block, 30003); }
FRAME void* in_child(void) { return malloc(777); }
FRAME void* after_exec(void) { return malloc(555); }

FRAME void churn(void) {
    for (size_t size = 1; size < 2000; ++size) free(realloc(calloc(size, 2), size));
}

static void* run_thread(void* unused) { return churn(), unused; }

int main(int argc, char** argv) {
    free(early_block);
    if (argc > 1) return after_exec() == NULL;
    KEEP(kept_malloc());
    KEEP(kept_calloc());
    KEEP(kept_text());
    KEEP(kept_realloc(first_owner()));
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run_thread, NULL) == 0);
    churn();
    CHECK(pthread_join(thread, NULL) == 0);

    const pid_t child = fork();
    if (child == 0) {
        KEEP(in_child());
        execl(argv[0], argv[0], "again", NULL);
    }
    expect_exit(child, 0);
    puts("ok");
    return 0;
}
