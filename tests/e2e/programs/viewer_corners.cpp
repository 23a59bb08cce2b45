// A heap with the awkward cases of the viewer. With `old` it also calls gone(), and with `churn` only churns.
#include <memreel/memreel.h>
#include <stdlib.h>
#include <string.h>

struct StringRef {
    const char* text;
};

void* g_kept[4000];
int g_count;
char g_pool[4096];

void keep(void* block) { g_kept[g_count++] = block; }

#define SITE(name, blocks, size)                               \
    void name() {                                              \
        for (int i = 0; i < (blocks); ++i) keep(malloc(size)); \
    }
#define CALL(name, blocks, size) name();
// clang-format off
#define TEN(X, prefix)                                                   \
    X(prefix##0, 1, 90000) X(prefix##1, 1, 90001) X(prefix##2, 1, 90002) \
    X(prefix##3, 1, 90003) X(prefix##4, 1, 90004) X(prefix##5, 1, 90005) \
    X(prefix##6, 1, 90006) X(prefix##7, 1, 90007) X(prefix##8, 1, 90008) \
    X(prefix##9, 1, 90009)
// clang-format on
// The sites with the most blocks have the fewest bytes.
#define SITES(X) TEN(X, large_a) TEN(X, large_b) TEN(X, large_c) X(most_blocks, 300, 1) X(many_blocks, 200, 1)
SITES(SITE)
SITE(gone, 5, 1000)

void take(char* /*text*/) { keep(malloc(111111)); }
void take(char** /*texts*/) { keep(malloc(222222)); }
void by_name(StringRef /*name*/) { keep(malloc(333)); }

template <class Item>
struct Box {
    static void fill() { keep(malloc(444)); }
};

void ask_too_much() { keep(malloc(size_t{1} << 47)); }

void two_sizes() {
    for (int i = 0; i < 13; ++i) keep(malloc(i < 10 ? 24 : 3000));
}

void* two_lines() {
    keep(malloc(200000));   // the line that stays
    return malloc(100000);  // the line that goes
}

void lend(memreel_heap heap) { memreel_allocate(heap, g_pool, 64); }
void give_back(memreel_heap heap) { memreel_free(heap, g_pool); }
void lend_last(memreel_heap heap) { memreel_allocate(heap, g_pool, 32); }
void free_first(memreel_heap heap) { memreel_free(heap, g_pool); }
void free_again(memreel_heap heap) { memreel_free(heap, g_pool); }

void use_pool() {
    const memreel_heap heap = memreel_heap_create("pool");
    memreel_heap_add_core(heap, g_pool, sizeof g_pool);
    memreel_allocate(heap, g_pool + 1024, 2048);
    for (int i = 0; i < 300; ++i) {
        lend(heap);
        if (i == 200) memreel_mark("lent");
        give_back(heap);
    }
    lend_last(heap);
    free_first(heap);
    for (int i = 0; i < 250; ++i) {
        if (i == 246) memreel_mark("late");
        free_again(heap);
    }
}

int main(int argc, char** argv) {
    if (argc > 1 && strcmp(argv[1], "churn") == 0) {
        const memreel_heap heap = memreel_heap_create("pool");
        for (int i = 0; i < 400000; ++i) {
            free(g_kept[0] = malloc(32));
            if (i % 100 != 0) continue;
            lend(heap);
            give_back(heap);
        }
        keep(malloc(1 << 20));
        return 0;
    }
    SITES(CALL)
    if (argc > 1) gone();
    take(argv[0]);
    take(argv);
    by_name({argv[0]});
    Box<int>::fill();
    two_sizes();
    void* passing = two_lines();
    memreel_mark("both");
    free(passing);
    use_pool();
    ask_too_much();
    return 0;
}
