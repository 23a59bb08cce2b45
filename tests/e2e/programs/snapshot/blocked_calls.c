// Threads in calls that a stop would cut short. It prints each result that a program without signals never
// sees.
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "hiding.h"

enum { kBytes = 1 << 20, kPiece = 32 << 10, kWaitMilliseconds = 150 };

static char pattern[kBytes];
static atomic_bool done;

static void expect(const char* call, long result, long wanted) {
    if (result != wanted) printf("%s gave %ld (%s), not %ld\n", call, result, strerror(errno), wanted);
}

static void* wait_in_epoll(void* unused) {
    struct epoll_event event;
    expect("epoll_wait", epoll_wait(epoll_create1(0), &event, 1, kWaitMilliseconds), 0);
    return unused;
}

static void* wait_for_signal(void* unused) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    sigtimedwait(&set, NULL, &(struct timespec){0, kWaitMilliseconds * 1000000L});
    expect("sigtimedwait", errno, EAGAIN);
    return unused;
}

static void* wait_for_socket(void* unused) {
    int ends[2];
    char byte = 0;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, kWaitMilliseconds * 1000L},
               sizeof(struct timeval));
    expect("read", read(ends[0], &byte, 1) < 0 ? errno : 0, EAGAIN);
    return unused;
}

static void* read_slowly(void* end) {
    char piece[kPiece];
    long total = 0;
    for (long size = 0; (size = read(*(int*)end, piece, sizeof piece)) > 0; total += size) {
        expect("contents", total + size <= kBytes && memcmp(piece, pattern + total, size) == 0, 1);
        expect("usleep", usleep(3000), 0);
    }
    expect("total", total, kBytes);
    return NULL;
}

static void* send_all(void* call) {
    int ends[2];
    pthread_t reader;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    if (strcmp(call, "write") == 0) expect("pipe", pipe(ends), 0);
    pthread_create(&reader, NULL, read_slowly, &ends[0]);
    struct iovec pieces[] = {
        {pattern, 1000}, {NULL, 0}, {pattern + 1000, 500000}, {pattern + 501000, kBytes - 501000}};
    expect(call,
           strcmp(call, "write") == 0    ? write(ends[1], pattern, kBytes)
           : strcmp(call, "writev") == 0 ? writev(ends[1], pieces, 4)
           : strcmp(call, "send") == 0
               ? send(ends[1], pattern, kBytes, 0)
               : sendmsg(ends[1], &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 4}, 0),
           kBytes);
    close(ends[1]);
    pthread_join(reader, NULL);
    return NULL;
}

static void* write_slowly(void* end) {
    for (int sent = 0; sent < kBytes; sent += kPiece) {
        expect("slow write", write(*(int*)end, pattern + sent, kPiece), kPiece);
        usleep(3000);
    }
    return NULL;
}

static void* receive_all(void* unused) {
    static char received[kBytes];
    int ends[2];
    pthread_t writer;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    pthread_create(&writer, NULL, write_slowly, &ends[1]);
    expect("recv", recv(ends[0], received, kBytes, MSG_WAITALL), kBytes);
    expect("received", memcmp(received, pattern, kBytes), 0);
    pthread_join(writer, NULL);
    return unused;
}

// The array is large enough for realloc to unmap its old place.
static void* move_pointers(void* unused) {
    enum { kCount = 100 };
    void** array = malloc(kCount * sizeof *array);
    for (int i = 0; i < kCount; ++i) array[i] = malloc(50);
    for (size_t round = 0; !done; ++round) {
        array = realloc(array, (round % 8 + 1) << 18);
        free(array[round % kCount]);
        array[round % kCount] = malloc(50);
    }
    for (int i = 0; i < kCount; ++i) free(array[i]);
    free(array);
    return unused;
}

int main(void) {
    for (int i = 0; i < kBytes; ++i) pattern[i] = (char)(i % 251);
    pthread_t mover;
    pthread_create(&mover, NULL, move_pointers, NULL);
    void* (*const jobs[])(void*) = {send_all,    send_all,      send_all,        send_all,
                                    receive_all, wait_in_epoll, wait_for_signal, wait_for_socket};
    char* const calls[8] = {"write", "writev", "send", "sendmsg"};
    pthread_t threads[8];
    for (int i = 0; i < 8; ++i) pthread_create(&threads[i], NULL, jobs[i], calls[i]);
    for (int i = 0; i < 8; ++i) pthread_join(threads[i], NULL);
    done = 1;
    pthread_join(mover, NULL);
    puts("ok");
}
