// Fills a table with blocks, then replaces them at random: the live set stays constant however long it runs.
// Usage: live_set BLOCKS EVENTS
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

int main(int argc, char** argv) {
    if (argc != 3) return std::fputs("usage: live_set BLOCKS EVENTS\n", stderr), 2;
    std::vector<void*> blocks(std::strtoull(argv[1], nullptr, 10));
    const std::uint64_t events = std::strtoull(argv[2], nullptr, 10);
    std::mt19937_64 random(1);
    const auto allocate = [&] { return std::malloc(16 + 8 * (random() % 8)); };

    for (void*& block : blocks) block = allocate();
    for (std::uint64_t done = blocks.size(); done < events; done += 2) {
        void*& block = blocks[random() % blocks.size()];
        std::free(block);
        block = allocate();
    }
}
