// The ways in which C holds and loses memory.

#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

struct node {
    struct node *next, *previous;
    char* text;
};
struct branch {
    struct branch* sides[2];
    long key;
};
typedef struct {
    long count;
    struct branch* trees[];
} Forest;
struct link {
    struct link* next;
};
struct task {
    long id[3];
    struct link link;
    char* log;
};
struct settings {
    long values[9];
};
struct ring {
    struct ring* next;
    long filler[5];
};

struct {
    struct node *head, *tail;
} g_queue;
Forest* g_forest;
struct link g_tasks;
void* g_opaque;
union {
    struct branch* branch;
    struct settings* settings;
} g_either;
void* volatile g_sink;

APART static void enqueue(void) {
    struct node* node = calloc(1, sizeof *node);
    node->text = calloc(1, 100);
    node->previous = g_queue.tail;
    *(g_queue.tail != NULL ? &g_queue.tail->next : &g_queue.head) = node;
    g_queue.tail = node;
}

APART static struct branch* plant(int depth) {
    struct branch* branch = calloc(1, sizeof *branch);
    for (int side = 0; side < 2 && depth > 0; ++side) branch->sides[side] = plant(depth - 1);
    return branch;
}

APART static void add_task(void) {
    struct task* task = calloc(1, sizeof *task);
    task->log = calloc(1, 300);
    task->link.next = g_tasks.next;
    g_tasks.next = &task->link;
}

APART static struct settings* default_settings(void) { return calloc(1, sizeof(struct settings)); }

APART static void remember(void) {
    static char* history;
    history = calloc(1, 7000);
    g_sink = &history;
}

APART static void lose_list(void) {
    struct node* head = NULL;
    for (int count = 0; count < 10; ++count) {
        struct node* node = calloc(1, sizeof *node);
        node->next = head;
        g_sink = head = node;
    }
}

APART static void lose_ring(void) {
    struct ring* first = calloc(1, sizeof *first);
    first->next = calloc(1, sizeof *first);
    first->next->next = first;
    g_sink = first;
}

APART static void run(void) {
    for (int count = 0; count < 1000; ++count) enqueue();
    g_forest = calloc(1, sizeof *g_forest + 5 * sizeof g_forest->trees[0]);
    for (int tree = 0; tree < 5; ++tree) g_forest->trees[tree] = plant(5);
    for (int count = 0; count < 50; ++count) add_task();
    g_opaque = default_settings();
    g_either.settings = default_settings();
    remember();
    lose_list();
    for (int count = 0; count < 3; ++count) lose_ring();
    g_sink = NULL;
    struct node* middle = g_queue.head;
    for (int count = 0; count < 400; ++count) middle = middle->next;
    printf("%p\n", (void*)middle->text);
}

// A stale pointer would keep a lost block alive.
APART static void clear_stack(void) {
    volatile char below[1 << 15];
    for (size_t index = 0; index < sizeof below; ++index) below[index] = 0;
}

int main(void) {
    run();
    clear_stack();
}
