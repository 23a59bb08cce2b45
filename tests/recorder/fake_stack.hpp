#pragma once

#include <sys/mman.h>

#include <cstring>
#include <stdexcept>

#include "recorder/safe_read.hpp"
#include "recorder/unwind/stack_memory.hpp"

namespace memreel::recorder {

// Pages that stand for stacks. They are real memory, so a load from one that was taken away ends the test.
// One exists at a time, as MemoryAccess has plain functions.
class FakeStacks {
public:
    static constexpr uint64_t kPage = StackMemory::kPage;
    static constexpr uint64_t kPages = 512;
    // The pages from this one up are the thread's own stack. Those below are for fibers.
    static constexpr uint64_t kOwnPage = 64;

    FakeStacks() {
        void* memory =
            mmap(nullptr, kPages * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED) throw std::runtime_error("mmap failed");
        base = reinterpret_cast<uint64_t>(memory);
        probes = copies = 0;
    }
    FakeStacks(const FakeStacks&) = delete;
    ~FakeStacks() { munmap(reinterpret_cast<void*>(base), kPages * kPage); }

    static uint64_t page(uint64_t number) { return base + number * kPage; }
    static void store(uint64_t address, uint64_t value) {
        std::memcpy(reinterpret_cast<void*>(address), &value, sizeof value);
    }
    static void take_away(uint64_t number) {
        mprotect(reinterpret_cast<void*>(page(number)), kPage, PROT_NONE);
    }

    static MemoryAccess access() {
        return {[] {
                    return StackBounds{page(kOwnPage), page(kPages)};
                },
                [](uint64_t address) { return ++probes, is_readable(address); },
                [](void* to, uint64_t from, size_t bytes) { return ++copies, copy_safely(to, from, bytes); }};
    }

    // The calls of the kernel so far.
    static inline size_t probes;
    static inline size_t copies;

private:
    static inline uint64_t base;
};

}  // namespace memreel::recorder
