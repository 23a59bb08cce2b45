// Usage: many_stacks DEPTH
// Keeps one small block from each of 2^DEPTH different stacks.
#include <cstdlib>

void* volatile g_last;

void descend(int depth);

[[gnu::noinline]] void left(int depth) {
    descend(depth);
    asm volatile("");
}

[[gnu::noinline]] void right(int depth) {
    descend(depth);
    asm volatile("nop");
}

void descend(int depth) {
    if (depth == 0) {
        g_last = std::malloc(16);
        return;
    }
    left(depth - 1);
    right(depth - 1);
}

int main(int argc, char** argv) { descend(argc > 1 ? std::atoi(argv[1]) : 20); }
