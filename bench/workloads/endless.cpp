// Serves requests until it has made EVENTS events, with LIVE blocks held meanwhile. Each request has a stack,
// a scope and a mark that no earlier one had, and some have a thread with a new name.
//
//   endless LIVE EVENTS
#include <sys/prctl.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "memreel/memreel.h"

namespace {

constexpr uint64_t kEventsPerRequest = 1000;
constexpr uint64_t kRequestsPerThread = 50;

std::vector<void*> held;
uint64_t random_state = 1;

uint64_t next_random() {
    random_state = random_state * 6364136223846793005 + 1442695040888963407;
    return random_state >> 33;
}

[[gnu::noipa]] void work() {
    for (uint64_t event = 0; event < kEventsPerRequest; event += 2) {
        // One block in sixteen replaces any old one, and the others a recent one.
        void*& block = held[next_random() % (event % 32 == 0 ? held.size() : 16)];
        std::free(block);
        block = std::malloc(16 + next_random() % 200);
    }
}

// The bits of `path` choose the stack. The barrier keeps the calls from becoming jumps.
template <int Side>
[[gnu::noipa]] void descend(uint64_t path, int depth) {
    if (depth == 0) {
        work();
    } else {
        (path % 2 == 0 ? descend<0> : descend<1>)(path / 2, depth - 1);
    }
    asm volatile("" ::: "memory");
}

}  // namespace

int main(int count, char** arguments) {
    if (count != 3) return 2;
    held.resize(16 + std::stoull(arguments[1]));
    for (void*& block : held) block = std::malloc(64);
    for (uint64_t request = 0; request < std::stoull(arguments[2]) / kEventsPerRequest; ++request) {
        const std::string name = "r" + std::to_string(request);
        MEMREEL_SCOPE("request", name.c_str());
        memreel_mark(name.c_str());
        descend<0>(request, 24);
        if (request % kRequestsPerThread != 0) continue;
        std::thread([&] {
            prctl(PR_SET_NAME, name.c_str());
            work();
        }).join();
    }
}
