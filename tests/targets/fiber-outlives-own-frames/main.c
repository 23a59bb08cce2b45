#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "target.h"

enum { PAGE = MAX_PAGE, STACK = 16 * PAGE };

static ucontext_t scheduler, fiber;
static char* top_page;
static int way;

FRAME void inner_keeps(void) { KEEP(malloc(10)); }

static long take_top_page(void) {
    if (way == 0) return munmap(top_page, PAGE);
    return way == 1 ? syscall(SYS_munmap, top_page, PAGE) : mprotect(top_page, PAGE, PROT_NONE);
}

FRAME void inner(void) {
    for (int i = 0; i < 40; i++) {
        CHECK(i != 20 || take_top_page() == 0);
        inner_keeps();
    }
    setcontext(&scheduler);
}

FRAME void outer(void) {
    char room[2 * PAGE];
    KEEP(room);
    inner();
}

static void run_on(char* stack) {
    top_page = stack + STACK - PAGE;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK};
    makecontext(&fiber, outer, 0);
    swapcontext(&scheduler, &fiber);
}

int main(void) {
    for (way = 0; way < 3; way++)
        run_on(mmap(NULL, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    char carved[STACK + PAGE];
    run_on(carved + -(size_t)carved % PAGE);
    CHECK(mprotect(top_page, PAGE, PROT_READ | PROT_WRITE) == 0);
    puts("ok");
}
