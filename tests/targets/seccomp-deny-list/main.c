#include <pthread.h>
#include <sys/socket.h>

#include "sandbox.h"

FRAME void in_child(void) { KEEP(malloc(1000)); }

FRAME void* in_thread(void* unused) {
    KEEP(malloc(3000));
    return NULL;
}

static long forbid_sockets(int family) {
    struct sock_filter steps[] = {LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 3),
                                  LOAD(args[0]), ON(family, KILL), ALLOW};
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, FILTER(steps));
}

int main(int count, char** words) {
    if (count > 1) return in_child(), 0;
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    // What libraries do to find out about the kernel, and a filter that it refuses.
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) == -1);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) == -1);
    struct sock_filter endless[] = {LOAD(nr)};
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, FILTER(endless)) == -1);

    CHECK(forbid_sockets(AF_INET) == 0);
    CHECK(system("./prog recorded") == 0);
    CHECK(forbid_sockets(AF_UNIX) == 0);
    CHECK(system("./prog unrecorded") == 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    puts("ok");
}
