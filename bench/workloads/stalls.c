// stalls IDLE_THREADS: allocates without rest, beside threads that wait. For each line of input it prints
// what it has seen since the last: the longest stall in milliseconds, the nanoseconds of a malloc and free in
// the quickest batch, and its resident KiB.

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <time.h>

enum { kBatch = 2000 };

static atomic_int is_asked;

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static long resident_kilobytes(void) {
    char text[128] = "";
    FILE* file = fopen("/proc/self/statm", "r");
    if (file == NULL || fgets(text, sizeof text, file) == NULL) abort();
    fclose(file);
    char* second = NULL;
    strtol(text, &second, 10);
    return 4 * strtol(second, NULL, 10);
}

static void* wait_for_ever(void* result) {
    epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1);
    return result;
}

static void* read_questions(void* unused) {
    (void)unused;
    while (getchar() != EOF) is_asked = 1;
    exit(0);
}

int main(int count, char** arguments) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    for (long idle = count > 1 ? strtol(arguments[1], NULL, 10) : 0; idle > 0; --idle)
        pthread_create(&(pthread_t){0}, NULL, wait_for_ever, NULL);
    pthread_create(&(pthread_t){0}, NULL, read_questions, NULL);
    double longest = 0;
    double shortest = 1;
    while (1) {
        const double began = seconds();
        for (int i = 0; i < kBatch; ++i) {
            void* volatile block = malloc(16 + i % 512);
            free(block);
        }
        const double took = seconds() - began;
        longest = took > longest ? took : longest;
        shortest = took < shortest ? took : shortest;
        if (atomic_exchange(&is_asked, 0)) {
            printf("%f %f %ld\n", longest * 1e3, shortest * 1e9 / kBatch, resident_kilobytes());
            fflush(stdout);
            longest = 0;
            shortest = 1;
        }
    }
}
