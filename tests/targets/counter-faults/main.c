#include <sys/prctl.h>
#include <unistd.h>

#include "target.h"
#include "workers.h"

int main(void) {
    thread_scratch();
    CHECK(!prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
    const pid_t child = fork();
    thread_keeps();
    if (child == 0) return 0;
    expect_exit(child, 0);
    run_threads();
    int mode = 0;
    CHECK(!prctl(PR_GET_TSC, &mode) && mode == PR_TSC_SIGSEGV);
    puts("ok");
}
