#include <signal.h>
#include <sys/mman.h>

#include "target.h"

static char* page;

FRAME void handler_keeps(size_t size) { KEEP(malloc(size)); }
FRAME void handler_scratch(void) { free(malloc(333)); }

FRAME void on_nested(int sig) { (void)sig, handler_keeps(20); }

FRAME void on_raised(int sig) {
    stack_t now;
    CHECK(sig == SIGUSR1 && !sigaltstack(NULL, &now) && now.ss_flags == SS_ONSTACK);
    handler_keeps(1000);
    handler_scratch();
    raise(SIGUSR2);
}

FRAME void on_fault(int sig) {
    (void)sig, handler_keeps(50000);
    mprotect(page, 4096, PROT_READ | PROT_WRITE);
}

FRAME void east_raiser(void) { raise(SIGUSR1); }
FRAME void west_raiser(void) { raise(SIGUSR1); }
/* Faults on its first instruction: that address must not be treated as a return address. */
FRAME void touch_page(volatile char* p) { *p = 1; }
FRAME void fault_caller(void) { touch_page(page); }

static void handle(int sig, void (*handler)(int)) {
    CHECK(!sigaction(sig, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL));
}

int main(void) {
    static char alternate[1 << 17];
    CHECK(!sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL));
    handle(SIGUSR1, on_raised), handle(SIGUSR2, on_nested), handle(SIGSEGV, on_fault);
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 3; i++) east_raiser(), west_raiser(), east_raiser();
    fault_caller();
    puts("ok");
}
