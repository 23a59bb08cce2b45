// A library to preload into memreel. It counts memreel's calls of some kinds, and does something to the one
// that FAULT names as `KIND NUMBER ACTION [ARGUMENT]`, such as `ptrace 17 kill`:
//
//   kill [PID]      kills memreel, or that process, right after the call
//   order LETTER    writes the letter to the FIFO `orders` after the call, and waits a moment
//   fail ERRNO      makes the call fail
//   break ERRNO     makes it and all later ones fail
//
// It makes the file `struck` when it does. If memreel lives to its end, the file `calls` has the counts.

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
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

// kPeek and kPoke read and write another process's memory, and kWrite writes a trace.
enum Kind {
    kPtrace,
    kSeize,
    kPoke,
    kPeek,
    kSendmsg,
    kRecv,
    kSocket,
    kAccept,
    kOpen,
    kThread,
    kWrite,
    kLink,
    kKinds
};

static const char* const kNames[kKinds] = {"ptrace", "seize",  "poke", "peek",   "sendmsg", "recv",
                                           "socket", "accept", "open", "thread", "write",   "link"};
static atomic_long counts[kKinds];
static char wanted_kind[16], action[16], argument[16];
static long wanted_number;

// A program that memreel starts does not get this library.
__attribute__((constructor)) static void read_fault(void) {
    const char* fault = getenv("FAULT");
    if (fault != NULL) sscanf(fault, "%15s %ld %15s %15s", wanted_kind, &wanted_number, action, argument);
    unsetenv("LD_PRELOAD");
}

static int is_struck(enum Kind kind, long number) {
    if (strcmp(wanted_kind, kNames[kind]) != 0) return 0;
    if (number == wanted_number) close(syscall(SYS_openat, AT_FDCWD, "struck", O_WRONLY | O_CREAT, 0644));
    return number == wanted_number || (number > wanted_number && strcmp(action, "break") == 0);
}

static int fails(void) { return strcmp(action, "fail") == 0 || strcmp(action, "break") == 0; }

static void act(void) {
    const int error = errno;
    if (strcmp(action, "kill") == 0) kill(argument[0] != '\0' ? atoi(argument) : getpid(), SIGKILL);
    const int orders = syscall(SYS_openat, AT_FDCWD, "orders", O_WRONLY | O_NONBLOCK);
    if (strcmp(action, "order") == 0 && write(orders, argument, 1) == 1) usleep(20000);
    close(orders);
    errno = error;
}

#define COUNTED(kind, call)                                                            \
    ({                                                                                 \
        const int is_now = is_struck(kind, ++counts[kind]);                            \
        const long result = is_now && fails() ? (errno = atoi(argument), -1) : (call); \
        if (is_now && !fails()) act();                                                 \
        result;                                                                        \
    })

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
        // These only look, and memreel polls with them.
#ifndef __x86_64__
#define PTRACE_GETREGS PTRACE_GETREGSET
#endif
    if (request == PTRACE_GETREGS || request == PTRACE_GETREGSET || request == PTRACE_GETSIGINFO)
        return syscall(SYS_ptrace, request, thread, address, data);
    const enum Kind kind = request == PTRACE_SEIZE ? kSeize : kPtrace;
    return COUNTED(kind, syscall(SYS_ptrace, request, thread, address, data));
}

// No file here is as large as the addresses of a position-independent program are high.
static int is_address(off_t offset) { return offset >> 32 != 0; }

ssize_t pread(int file, void* bytes, size_t size, off_t offset) {
    if (!is_address(offset)) return syscall(SYS_pread64, file, bytes, size, offset);
    return COUNTED(kPeek, syscall(SYS_pread64, file, bytes, size, offset));
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
    const enum Kind kind = is_address(offset) ? kPoke : kWrite;
    // A disk fills up in the middle of a write.
    if (kind == kWrite && fails() && strcmp(wanted_kind, "write") == 0 && counts[kind] + 2 == wanted_number)
        size = (size + 1) / 2;
    return COUNTED(kind, syscall(SYS_pwrite64, file, bytes, size, offset));
}

ssize_t sendmsg(int socket, const struct msghdr* message, int flags) {
    return COUNTED(kSendmsg, syscall(SYS_sendmsg, socket, message, flags));
}

ssize_t recv(int socket, void* bytes, size_t size, int flags) {
    return COUNTED(kRecv, syscall(SYS_recvfrom, socket, bytes, size, flags, NULL, NULL));
}

int socket(int domain, int type, int protocol) {
    return COUNTED(kSocket, syscall(SYS_socket, domain, type, protocol));
}

int accept4(int socket, __SOCKADDR_ARG address, socklen_t* size, int flags) {
    return COUNTED(kAccept, syscall(SYS_accept4, socket, address.__sockaddr__, size, flags));
}

int open(const char* path, int flags, ...) {
    va_list list;
    va_start(list, flags);
    const int mode = va_arg(list, int);
    va_end(list);
    return COUNTED(kOpen, syscall(SYS_openat, AT_FDCWD, path, flags, mode));
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*), void* input) {
    __typeof__(pthread_create)* real = dlsym(RTLD_NEXT, "pthread_create");
    const long error = COUNTED(kThread, real(thread, attributes, run, input));
    return error < 0 ? errno : error;
}

int linkat(int old_folder, const char* old_path, int folder, const char* path, int flags) {
    return COUNTED(kLink, syscall(SYS_linkat, old_folder, old_path, folder, path, flags));
}

int renameat2(int old_folder, const char* old_path, int folder, const char* path, unsigned flags) {
    return COUNTED(kLink, syscall(SYS_renameat2, old_folder, old_path, folder, path, flags));
}

int rename(const char* old_path, const char* path) {
    return renameat2(AT_FDCWD, old_path, AT_FDCWD, path, 0);
}

__attribute__((destructor)) static void write_counts(void) {
    FILE* file = fopen("calls", "w");
    for (int kind = 0; kind < kKinds; ++kind) fprintf(file, "%s %ld\n", kNames[kind], (long)counts[kind]);
    fclose(file);
}
