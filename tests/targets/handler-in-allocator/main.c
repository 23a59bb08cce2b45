#include <malloc.h>
#include <setjmp.h>
#include <signal.h>

#include "target.h"

extern volatile int raise_in_allocator;
static sigjmp_buf back_in_main;
static void* volatile kept_by_handler;

FRAME void handler_keeps(void) { kept_by_handler = calloc(7, 10); }

static void keeping_handler(int sig) { (void)sig, handler_keeps(); }
static void jumping_handler(int sig) { siglongjmp(back_in_main, sig); }

FRAME void nesting_handler(int sig) {
    raise_in_allocator = SIGUSR1;
    (void)sig, handler_keeps();
}

// The handler gets the address that realloc has just given up.
FRAME void in_realloc(void) {
    void* old = malloc(10);
    const size_t address = (size_t)old;
    raise_in_allocator = SIGUSR1;
    free(realloc(old, 20));
    CHECK((size_t)kept_by_handler == address);
}

FRAME void in_malloc(void) { raise_in_allocator = SIGUSR1, free(malloc(10)); }
FRAME void in_handler(void) { raise_in_allocator = SIGUSR2, free(malloc(10)); }

FRAME void allocator_calls_itself(void) {
    KEEP(calloc(10, 10));
    KEEP(memalign(16, 30));
}

FRAME void after_jump(void) {
    KEEP(malloc(100));
    KEEP(calloc(10, 10));
    KEEP(memalign(16, 30));
    free(realloc(malloc(1), 2));
}

int main(void) {
    signal(SIGUSR1, keeping_handler);
    signal(SIGUSR2, nesting_handler);
    signal(SIGHUP, jumping_handler);
    in_realloc();
    in_malloc();
    in_handler();
    allocator_calls_itself();
    if (sigsetjmp(back_in_main, 1) == 0) raise_in_allocator = SIGHUP, free(malloc(10));
    after_jump();
    puts("ok");
}
