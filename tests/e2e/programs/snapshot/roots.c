// One block for each kind of root, and lost ones of each shape. The sizes tell them apart.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hiding.h"

void* g_variable;
char* g_interior;
__thread void* t_storage;
static pthread_key_t key;
static sem_t ready;

FRAME void lose_one(void) { KEEP(calloc(1, 1001)); }

FRAME void lose_list(void) {
    void** head = NULL;
    for (int i = 0; i < 10; ++i) {
        void** node = calloc(1, 200);
        *node = head;
        head = node;
    }
    KEEP(head);
}

FRAME void lose_cycle(void) {
    void** first = calloc(1, 304);
    void** second = calloc(1, 304);
    *first = second;
    *second = first;
    KEEP(first);
}

// glibc's pointer to the free chunk after this block points into the block's last bytes.
FRAME void lose_last(void) { KEEP(calloc(1, 40008)); }

// All that leads to this block is in one that has been freed.
FRAME void lose_through_freed(void) {
    void** holder = calloc(1, 5000);
    holder[100] = calloc(1, 777);
    KEEP(holder);
    free(holder);
}

FRAME void* lose_in_thread(void* unused) {
    void* volatile on_stack = calloc(1, 555);
    KEEP(on_stack);
    lose_through_freed();
    return unused;
}

#if defined(__aarch64__)
#define KEPT_REGISTER "x28"
#define PAUSE_WITH(value)                                                            \
    __asm__ volatile("mov x0, 0; mov x1, 0; mov x2, 0; mov x3, 0; mov x8, %1; svc 0" \
                     : "+r"(value)                                                   \
                     : "i"(SYS_ppoll)                                                \
                     : "x0", "x1", "x2", "x3", "x8", "memory")
#else
#define KEPT_REGISTER "rbx"
#define PAUSE_WITH(value) \
    __asm__ volatile("mov %1, %%eax; syscall" : "+r"(value) : "i"(SYS_pause) : "rax", "rcx", "r11", "memory")
#endif

FRAME void* hold_in_thread(void* unused) {
    pthread_setname_np(pthread_self(), "keeper");
    t_storage = calloc(1, 3000);
    void* volatile on_stack = calloc(1, 4000);
    register void* in_register __asm__(KEPT_REGISTER) = calloc(1, 5100);
    __asm__ volatile("" : "+r"(in_register));
    wipe_stack();
    sem_post(&ready);
    for (;;) {
        PAUSE_WITH(in_register);
        KEEP(on_stack);
    }
    return unused;
}

FRAME void hold(void) {
    g_variable = calloc(1, 1000);
    g_interior = (char*)calloc(1, 2000) + 1999;
    pthread_key_create(&key, NULL);
    pthread_setspecific(key, calloc(1, 6000));
    // LeakSanitizer does not look in mappings.
    if (getenv("WITHOUT_MAPPING") != NULL) return;
    void** mapping = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mapping[70000] = calloc(1, 7000);
}

int main(int count, char** words) {
    pthread_t thread;
    sem_init(&ready, 0, 0);
    pthread_create(&thread, NULL, hold_in_thread, NULL);
    sem_wait(&ready);
    pthread_create(&thread, NULL, lose_in_thread, NULL);
    pthread_join(thread, NULL);
    // It points into the stack, where musl may put blocks next.
    *(volatile pthread_t*)&thread = 0;
    hold();
    lose_one();
    lose_list();
    lose_cycle();
    // It is lost only once main has returned.
    void* volatile in_main = calloc(1, 8000);
    KEEP(in_main);
    lose_last();
    wipe_stack();
    if (count > 1 && strcmp(words[1], "exit") == 0) exit(0);
    if (count > 1 && strcmp(words[1], "_exit") == 0) _exit(0);
    return 0;
}
