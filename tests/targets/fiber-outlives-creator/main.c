// Built with frame pointers, so that the tables of `spawn` lead from the worker's stack to its creator's.
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "target.h"

enum { STACK = 4 * MAX_PAGE, TURNS = 20, RACING_TURNS = 20000 };

static ucontext_t scheduler, creator, worker;
// The creator's stack lies directly above the worker's.
static char *worker_stack, *creator_stack;
static atomic_int racing;

FRAME void worker_keeps(void) { KEEP(malloc(10)); }

FRAME void work(void) {
    for (;;) {
        worker_keeps();
        swapcontext(&worker, &scheduler);
    }
}

// alloca makes the compiler describe this frame by its frame pointer.
FRAME void spawn(void) {
    KEEP(__builtin_alloca(racing + 1));
#if defined(__x86_64__)
    __asm__ volatile("mov %0, %%rsp; call *%1" : : "r"(worker_stack + STACK), "r"(work) : "memory");
#else
    __asm__ volatile("mov sp, %0; blr %1" : : "r"(worker_stack + STACK), "r"(work) : "x30", "memory");
#endif
}

FRAME void create(void) { spawn(); }

static void run_worker(int turns) {
    while (turns-- > 0) swapcontext(&scheduler, &worker);
}

// Enough turns for the stack to be reused and predicted.
static void start_worker(void) {
    worker_stack = mmap(NULL, 2 * STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    creator_stack = worker_stack + STACK;
    getcontext(&creator);
    creator.uc_stack = (stack_t){.ss_sp = creator_stack, .ss_size = STACK};
    makecontext(&creator, create, 0);
    swapcontext(&scheduler, &creator);
    run_worker(TURNS - 1);
}

static void call_directly(long number, long protection) {
    CHECK(raw_system_call(number, (long)creator_stack, STACK, protection) == 0);
}

static void* flicker(void* unused) {
    for (racing = 1; racing;) call_directly(SYS_mprotect, PROT_NONE), call_directly(SYS_mprotect, PROT_READ);
    return unused;
}

int main(void) {
    start_worker();
    CHECK(munmap(creator_stack, STACK) == 0);
    run_worker(TURNS);

    start_worker();
    call_directly(SYS_munmap, 0);
    run_worker(TURNS);

    start_worker();
    // Under a filter the recorder does without the kernel's copies, and cannot win this race.
    pthread_t thread;
    const int races = prctl(PR_GET_SECCOMP) == 0;
    CHECK(!races || pthread_create(&thread, NULL, flicker, NULL) == 0);
    while (races && !racing) sched_yield();
    run_worker(RACING_TURNS);
    racing = 0;
    CHECK(!races || pthread_join(thread, NULL) == 0);
    puts("ok");
}
