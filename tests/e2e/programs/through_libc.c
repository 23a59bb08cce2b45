// Leaves blocks whose stacks run through frames of libc. Each has a size of its own.
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "memreel/memreel.h"
#include "target.h"

static FRAME void leave(size_t size) { KEEP(malloc(size)); }

static FRAME int compare(const void* left, const void* right) {
    static int calls;
    if (calls++ == 0) leave(101);
    return *(const int*)left - *(const int*)right;
}

static FRAME void sort(void) {
    int numbers[] = {3, 1, 2};
    qsort(numbers, 3, sizeof *numbers, compare);
}

static FRAME void copy_text(void) { KEEP(strdup("eleven long")); }

static FRAME void print_text(void) {
    char* text = NULL;
    CHECK(asprintf(&text, "%20d", 1) == 20);
}

static FRAME void open_file(void) { KEEP(fopen("/dev/null", "r")); }

static FRAME void on_signal(int number) { leave(102 + number - SIGUSR1); }

static FRAME void raise_signal(void) {
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
}

static FRAME void run_once(void) { leave(103); }

static FRAME void on_thread_end(void* value) { leave((size_t)value); }

static FRAME void* in_thread(void* unused) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, run_once);
    pthread_key_t key;
    CHECK(pthread_key_create(&key, on_thread_end) == 0 && pthread_setspecific(key, (void*)104) == 0);
    pthread_exit(unused);
}

static FRAME void at_exit(void) { leave(105); }

__attribute__((constructor)) static FRAME void before_main(void) { leave(106); }
__attribute__((destructor)) static FRAME void after_main(void) { leave(107); }

static FRAME void align(void) {
    void* blocks[4] = {memalign(64, 1000), aligned_alloc(128, 2048), valloc(4000)};
    CHECK(posix_memalign(&blocks[3], 256, 8000) == 0 && posix_memalign(&blocks[0], 24, 1) == EINVAL);
    for (int i = 0; i < 4; ++i) CHECK(blocks[i] != NULL && (uintptr_t)blocks[i] % 64 == 0);
}

// The second block of each size gets the memory that the first has filled.
static FRAME void clear(void) {
    for (size_t size = 1000; size <= 1000000; size *= 10) {
        free(memset(malloc(size), 1, size));
        const char* block = calloc(size / 10, 10);
        CHECK(block[0] == 0 && block[size / 2] == 0 && block[size - 1] == 0);
    }
}

static FRAME void map(void) { KEEP(mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)); }

int main(void) {
    sort();
    copy_text();
    print_text();
    open_file();
    raise_signal();
    align();
    clear();
    map();
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, in_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    static char slot[77];
    memreel_allocate(memreel_heap_create("pool"), slot, sizeof slot);
    atexit(at_exit);
    puts("ok");
    return 7;
}
