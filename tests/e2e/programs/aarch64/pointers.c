// Holds and loses blocks through whatever pointers malloc gives, and prints that of the list's second node.
#include <memreel/memreel.h>
#include <pthread.h>
#include <stdio.h>

#include "../snapshot/hiding.h"

enum { kStackBytes = 256 << 10, kPoolBytes = 4000, kSlotBytes = 64 };

struct Node {
    struct Node* next;
    char payload[992];
};

struct Node* g_list;
void** g_slot;
__attribute__((aligned(256))) __thread void* t_aligned;

FRAME void hold_list(void) {
    for (int i = 0; i < 3; ++i) {
        struct Node* node = calloc(1, sizeof *node);
        node->next = g_list;
        g_list = node;
    }
}

FRAME void hold_in_storage(void) { t_aligned = calloc(1, 2222); }
FRAME void lose(void) { KEEP(calloc(1, 777)); }

FRAME void churn(void) {
    for (int i = 0; i < 1000; ++i) free(realloc(malloc(10 + i), 2000));
}

FRAME void hold_in_pool(void) {
    const memreel_heap heap = memreel_heap_create("pool");
    char* pool = calloc(1, kPoolBytes);
    memreel_heap_add_core(heap, pool, kPoolBytes);
    g_slot = (void**)(pool + kSlotBytes);
    memreel_allocate(heap, g_slot, kSlotBytes);
    *g_slot = calloc(1, 555);
}

FRAME void* on_heap_stack(void* unused) {
    KEEP(unused);
    return calloc(1, 333);
}

// The thread's stack is a block, and so as high as the blocks are.
FRAME void* run_thread(void) {
    static void* stack;
    stack = malloc(kStackBytes);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, kStackBytes);
    pthread_t thread;
    void* result = NULL;
    CHECK(pthread_create(&thread, &attributes, on_heap_stack, NULL) == 0 &&
          pthread_join(thread, &result) == 0);
    return result;
}

void* g_result;

int main(void) {
    churn();
    hold_list();
    hold_in_storage();
    hold_in_pool();
    g_result = run_thread();
    printf("%p\n", (void*)g_list->next);
    lose();
    wipe_stack();
}
