#include <signal.h>
#include <unistd.h>

#include "target.h"

extern volatile int raise_in_allocator;
static volatile pid_t child;

static void forking_handler(int sig) { (void)sig, child = fork(); }

FRAME void parent_keeps(void) { KEEP(malloc(100)); }
FRAME void child_keeps(void) { KEEP(malloc(200)); }
FRAME void scratch(void) { free(malloc(10)); }

int main(void) {
    signal(SIGUSR1, forking_handler);
    raise_in_allocator = SIGUSR1;
    scratch();
    for (int i = 0; i < 20000; i++) scratch();
    if (child == 0) return child_keeps(), 0;
    expect_exit(child, 0);
    parent_keeps();
    puts("ok");
}
