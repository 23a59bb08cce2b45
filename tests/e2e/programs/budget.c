// Holds 1 MiB, leaks 300 bytes, and leaves libc with what it keeps. An argument is more to hold and leak.
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "memreel/memreel.h"

#define NOINLINE __attribute__((noinline))

void* volatile sink;

NOINLINE void* load_table(void) { return malloc(1 << 20); }
NOINLINE void forget_name(void) { sink = strdup("123456789"); }
NOINLINE void forget_node(void) { sink = malloc(290); }
NOINLINE void grow_cache(size_t size) { sink = malloc(size); }

NOINLINE void parse(void) {
    forget_name();
    forget_node();
}

int main(int argc, char** argv) {
    static char arena[64];
    setlocale(LC_ALL, "C.UTF-8");
    puts("running");
    parse();
    if (argc > 1) grow_cache(strtoul(argv[1], NULL, 10));
    void* table = load_table();
    if (getenv("POOL")) memreel_allocate(memreel_heap_create(getenv("POOL")), arena, sizeof arena);
    // Waits, with everything live, until another process opens the same named pipes.
    if (getenv("MEET")) fclose(fopen("meeting", getenv("MEET")));
    if (getenv("MEET")) fclose(fopen("parting", getenv("MEET")));
    free(table);
    return 0;
}
