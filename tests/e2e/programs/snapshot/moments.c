// Each argument is a way for a snapshot to fall due.
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hiding.h"
#include "memreel/memreel.h"

void* g_kept;
void* g_blocks[4000];

FRAME void lose(size_t size) { KEEP(calloc(1, size)); }
FRAME void keep_in_parent(void) { g_kept = calloc(1, 3000); }

FRAME void spike(int count) {
    for (int i = 0; i < count; ++i) g_blocks[i] = malloc(5000);
    for (int i = 0; i < count; ++i) free(g_blocks[i]);
}

static void marks(void) {
    lose(100);
    memreel_mark("first");
    lose(200);
    memreel_snapshot("by hand");
    lose(400);
    memreel_mark("second");
    lose(800);
}

// The child's own block hangs from one of its parent's, and it loses another of those.
FRAME void in_child(void) {
    *(void**)g_kept = calloc(1, 50);
    g_blocks[0] = NULL;
    free(g_blocks[1]);
    g_blocks[1] = NULL;
    lose(60);
}

FRAME void forks(void) {
    g_blocks[0] = calloc(1, 700);
    g_blocks[1] = calloc(1, 9000);
    if (fork() == 0) {
        in_child();
        wipe_stack();
        if (getenv("ASK") != NULL) memreel_snapshot("child");
        _exit(0);
    }
    wait(NULL);
}

// A pool in a block of malloc. Its free slot still points to a block.
FRAME void pool(void) {
    static char* core;
    core = calloc(1, 4096);
    const memreel_heap heap = memreel_heap_create("pool");
    memreel_heap_add_core(heap, core, 4096);
    for (size_t slot = 1; slot < 4; ++slot) {
        memreel_allocate(heap, core + 64 * slot, 64);
        *(void**)(core + 64 * slot) = calloc(1, 1000 * slot);
    }
    g_blocks[0] = core + 64;
    memreel_free(heap, core + 192);
}

static void secrets(const char* secret) {
    for (int i = 0; i < 1000; ++i) g_blocks[i] = strdup(secret);
    static char in_data[100];
    KEEP(strncpy(in_data, secret, sizeof in_data - 1));
}

static void raise_again(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void crash(const char* how) {
    struct sigaction action;
    sigaction(SIGSEGV, NULL, &action);
    puts(action.sa_handler == SIG_DFL && signal(SIGBUS, SIG_DFL) == SIG_DFL ? "default" : "handled");
    fflush(stdout);
    lose(123);
    // Registers are roots at a crash, and the allocator or its hook may have left the address in one.
    free(calloc(1, 200));
    wipe_stack();
    if (strcmp(how, "handler") == 0) signal(SIGSEGV, raise_again);
    if (strcmp(how, "kill") == 0) raise(SIGKILL);
    if (strcmp(how, "abort") == 0) abort();
    *(volatile int*)g_blocks[0] = 0;
}

int main(int count, char** words) {
    keep_in_parent();
    const char* mode = count > 1 ? words[1] : "";
    if (strcmp(mode, "marks") == 0) marks();
    if (strcmp(mode, "forks") == 0) forks();
    if (strcmp(mode, "pool") == 0) pool();
    if (strcmp(mode, "secrets") == 0) secrets(getenv("SECRET"));
    if (strcmp(mode, "crash") == 0) crash(words[2]);
    if (strcmp(mode, "spikes") == 0) spike(1000), spike(4000), spike(2000);
    for (long i = strcmp(mode, "many") == 0 ? 2000001 : 0; i > 0; --i) KEEP(malloc(1));
}
