// Signal handlers that allocate, and a timer that interrupts the allocator.
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "hostile.h"

static __thread Script* volatile interrupted;
static __thread sigjmp_buf* volatile escape;
static __thread timer_t timer;
static __thread volatile bool ticking, outside_malloc;

static FRAME void on_signal(int number) {
    (void)number;
    churn(interrupted);
    if (escape != NULL) siglongjmp(*escape, 1);
}

// The signal is raised or is a real fault. Its handler may have its own stack, and may never return.
void handle_signal(Script* script) {
    void* const stack = map_stack();
    const stack_t own = {stack, below(script, 2) == 0 ? SS_DISABLE : 0, STACK_SIZE};
    CHECK(sigaltstack(&own, NULL) == 0);
    const uint64_t way = below(script, 3);
    sigjmp_buf back;
    interrupted = script;
    escape = way == 0 ? NULL : &back;
    if (sigsetjmp(back, 1) == 0) {
        if (way == 2) __builtin_trap();
        CHECK(raise(SIGUSR1) == 0);
    }
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0 && munmap(stack, STACK_SIZE) == 0);
}

// Each tick sets the next, so that a slow handler cannot starve its thread.
static void set_timer(void) {
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 40000}, NULL) == 0);
}

static FRAME void on_tick(int number) {
    const int saved = errno;
    if (outside_malloc) {
        keep_block(number);
    } else {
        map_and_unmap();
    }
    if (ticking) set_timer();
    errno = saved;
}

void churn_under_timer(Script* script) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
    event._sigev_un._tid = gettid();
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    ticking = true;
    set_timer();
    for (int round = 0; round < 8; round++) {
        churn(script);
        outside_malloc = true;
        for (int spin = 0; spin < 20000; spin++) KEEP(spin);
        outside_malloc = false;
    }
    ticking = false;
    CHECK(timer_delete(timer) == 0);
}

void install_handlers(void) {
    const struct sigaction on_own_stack = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &on_own_stack, NULL) == 0 && sigaction(SIGILL, &on_own_stack, NULL) == 0);
    CHECK(sigaction(SIGTRAP, &on_own_stack, NULL) == 0 && signal(SIGALRM, on_tick) != SIG_ERR);
}
