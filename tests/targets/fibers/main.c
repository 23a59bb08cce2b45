#include <sys/mman.h>
#include <ucontext.h>

#include "target.h"

enum { FIBERS = 4, GENERATIONS = 3, STEPS = 50, GUARD = MAX_PAGE, STACK = 64 * 1024 };

static ucontext_t scheduler, fibers[FIBERS];
static int current;

FRAME void switch_out(void) { swapcontext(&fibers[current], &scheduler); }
FRAME void* held_across_switch(void) { return malloc(500); }
FRAME void step_keeps(size_t size) { KEEP(malloc(size)); }

FRAME void run_steps(size_t size) {
    for (int i = 0; i < STEPS; i++) {
        void* p = held_across_switch();
        switch_out();
        step_keeps(size);
        free(p);
    }
}

FRAME void reader_fiber(void) { run_steps(11); }
FRAME void writer_fiber(void) { run_steps(1300); }
FRAME void scheduler_keeps(void) { KEEP(malloc(17)); }

FRAME void run_generation(int generation) {
    char* maps[FIBERS];
    for (int i = 0; i < FIBERS; i++) {
        maps[i] = mmap(NULL, STACK + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(!mprotect(maps[i] + GUARD, STACK, PROT_READ | PROT_WRITE));
        getcontext(&fibers[i]);
        fibers[i].uc_stack = (stack_t){.ss_sp = maps[i] + GUARD, .ss_size = STACK};
        fibers[i].uc_link = &scheduler;
        makecontext(&fibers[i], (i + generation) % 2 ? reader_fiber : writer_fiber, 0);
    }
    for (int step = 0; step <= STEPS; step++) {
        for (current = 0; current < FIBERS; current++) swapcontext(&scheduler, &fibers[current]);
        scheduler_keeps();
    }
    for (int i = 0; i < FIBERS; i++) munmap(maps[i], STACK + 2 * GUARD);
}

int main(void) {
    for (int i = 0; i < GENERATIONS; i++) run_generation(i);
    puts("ok");
}
