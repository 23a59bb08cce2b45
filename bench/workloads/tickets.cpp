// Prints the nanoseconds from one event to the next, for several ways to stamp them. Each thread does a chain
// of STEPS multiplications between two events.
// Usage: tickets THREADS STEPS EVENTS
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

alignas(128) std::atomic<std::uint64_t> ticket;

#if defined(__x86_64__)
std::uint64_t read_clock() { return __builtin_ia32_rdtsc(); }
void await_earlier_instructions() { asm volatile("lfence" ::: "memory"); }
void prefetch_ticket() { asm volatile("prefetchw %0" : : "m"(ticket)); }
#else
std::uint64_t read_clock() {
    std::uint64_t clock = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(clock));
    return clock;
}
void await_earlier_instructions() { asm volatile("dsb ish; isb" ::: "memory"); }
void prefetch_ticket() { __builtin_prefetch(&ticket, 1); }
#endif

struct Load {
    std::uint64_t threads;
    std::uint64_t steps;
    std::uint64_t events;  // of each thread
};

template <class Stamp>
double nanoseconds_per_event(const Load& load, Stamp stamp) {
    const auto start = std::chrono::steady_clock::now();
    {
        std::vector<std::jthread> threads(load.threads);
        for (std::jthread& thread : threads) {
            thread = std::jthread([=] {
                std::uint64_t work = 3;
                for (std::uint64_t event = 0; event < load.events; ++event) {
                    for (std::uint64_t step = 0; step < load.steps; ++step) {
                        work *= work;
                        asm volatile("" : "+r"(work));
                    }
                    asm volatile("" : : "r"(stamp()));
                }
            });
        }
    }
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    return time.count() / static_cast<double>(load.events);
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 4) return std::fputs("usage: tickets THREADS STEPS EVENTS\n", stderr), 2;
    const auto number = [&](int index) { return std::strtoull(argv[index], nullptr, 10); };
    const Load load{number(1), number(2), number(3)};
    std::printf("nothing %f\n", nanoseconds_per_event(load, [] { return 0; }));
    std::printf("clock %f\n", nanoseconds_per_event(load, [] { return read_clock(); }));
    std::printf("clock_and_ticket %f\n", nanoseconds_per_event(load, [] {
                    prefetch_ticket();
                    const std::uint64_t clock = read_clock();
                    return clock + ticket.fetch_add(1, std::memory_order_acq_rel);
                }));
    // A clock that orders events must not be read before the allocator has returned.
    std::printf("ordered_clock %f\n", nanoseconds_per_event(load, [] {
                    await_earlier_instructions();
                    return read_clock();
                }));
}
