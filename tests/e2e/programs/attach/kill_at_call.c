// A library to preload into memreel. It counts the calls by which memreel acts on another process, and kills
// memreel right after the one that KILL_AT names, such as `ptrace 17`. If memreel lives to its end, the file
// `calls` has the counts.

#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum Call { kPtrace, kPwrite, kSendmsg, kRecv, kCalls };

static const char* const kNames[kCalls] = {"ptrace", "pwrite", "sendmsg", "recv"};
static atomic_long counts[kCalls];

static long after(enum Call call, long result) {
    const char* wanted = getenv("KILL_AT");
    const long count = ++counts[call];
    const size_t size = strlen(kNames[call]);
    if (wanted != NULL && strncmp(wanted, kNames[call], size) == 0 &&
        strtol(wanted + size, NULL, 10) == count)
        kill(getpid(), SIGKILL);
    return result;
}

long ptrace(enum __ptrace_request request, ...) {
    va_list list;
    va_start(list, request);
    const pid_t thread = va_arg(list, pid_t);
    void* address = va_arg(list, void*);
    void* data = va_arg(list, void*);
    va_end(list);
    long word = 0;
    if (request == PTRACE_PEEKDATA)
        return syscall(SYS_ptrace, request, thread, address, &word) == 0 ? word : -1;
    const long result = syscall(SYS_ptrace, request, thread, address, data);
    // These only look, and memreel polls with them.
    const int looks =
        request == PTRACE_GETREGS || request == PTRACE_GETREGSET || request == PTRACE_GETSIGINFO;
    return looks ? result : after(kPtrace, result);
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
    return after(kPwrite, syscall(SYS_pwrite64, file, bytes, size, offset));
}

ssize_t sendmsg(int socket, const struct msghdr* message, int flags) {
    return after(kSendmsg, syscall(SYS_sendmsg, socket, message, flags));
}

ssize_t recv(int socket, void* bytes, size_t size, int flags) {
    return after(kRecv, syscall(SYS_recvfrom, socket, bytes, size, flags, NULL, NULL));
}

__attribute__((destructor)) static void write_counts(void) {
    FILE* file = fopen("calls", "w");
    for (int call = 0; call < kCalls; ++call) fprintf(file, "%s %ld\n", kNames[call], (long)counts[call]);
    fclose(file);
}
