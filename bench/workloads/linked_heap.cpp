// Usage: linked_heap random|chain BLOCKS
// Builds a heap of linked blocks, and prints how long one leak check stops it: LeakSanitizer's if it is
// linked with that, and else a snapshot.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <vector>

#include "memreel/memreel.h"

extern "C" [[gnu::weak]] int __lsan_do_recoverable_leak_check();

struct Node {
    Node* links[2];
    size_t values[2];
};

Node* g_root;

int main(int, char** words) {
    const bool is_random = std::strcmp(words[1], "random") == 0;
    const size_t count = std::strtoul(words[2], nullptr, 10);
    {
        std::vector<Node*> nodes(count);
        for (size_t i = 0; i < count; ++i) nodes[i] = new Node{{}, {i, ~i}};
        // The first links reach every block, in a random order or in that of their addresses.
        std::mt19937_64 random;
        for (size_t i = 1; is_random && i < count; ++i) std::swap(nodes[i], nodes[random() % (i + 1)]);
        for (size_t i = 0; i < count; ++i) {
            nodes[i]->links[0] = i + 1 < count ? nodes[i + 1] : nullptr;
            nodes[i]->links[1] = is_random ? nodes[random() % count] : nullptr;
        }
        g_root = nodes[0];
    }
    const auto began = std::chrono::steady_clock::now();
    __lsan_do_recoverable_leak_check != nullptr ? void(__lsan_do_recoverable_leak_check())
                                                : memreel_snapshot("");
    std::printf("%f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
    std::fflush(stdout);
    std::_Exit(0);
}
