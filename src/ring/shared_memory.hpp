#pragma once

// The memory that one process image shares with the collector: a sparse, sealed memfd.
//
//   Control | RingHeader, words, overrun | RingHeader, words, overrun | ...
//
// A record starts at its position modulo the ring's size and is never split: one that passes the
// end runs on into the overrun area. The collector trusts nothing in here.

#include <linux/futex.h>
#include <pthread.h>

#include <atomic>
#include <ctime>

#include "ring/record.hpp"

namespace memreel::ring {

inline constexpr char kMemoryName[] = "memreel-rings";
inline constexpr size_t kPageBytes = 4096;
inline constexpr size_t kOverrunBytes = (kMaxRecordWords + 1) * sizeof(Word);
inline constexpr size_t kSmallRingBytes = 256 << 10;

struct Geometry {
    uint64_t large_ring_bytes = 0;  // a power of two, no less than kSmallRingBytes
    uint32_t large_rings = 0;       // the first threads get more room than a crowd of later ones
    uint32_t max_rings = 0;

    size_t ring_bytes(size_t ring) const { return ring < large_rings ? large_ring_bytes : kSmallRingBytes; }
    size_t mapped_bytes(size_t ring) const { return kPageBytes + ring_bytes(ring) + kOverrunBytes; }
    size_t offset_of(size_t ring) const {
        const size_t large = ring < large_rings ? ring : large_rings;
        return kPageBytes + large * mapped_bytes(0) + (ring - large) * mapped_bytes(large_rings);
    }
};

struct Options {
    bool use_tsc = false;
    bool free_stacks = false;
    bool check_unwinder = false;
    uint64_t sample_gap = 0;  // mean bytes between samples; 0 to record every block
    uint64_t sample_seed = 0;
    bool mono = true;  // whether to load the Mono module
};

inline uint64_t read_clock(bool use_tsc) {
    if (use_tsc) [[likely]] {
        return __builtin_ia32_rdtsc();
    }
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

// Private memory of the recorder, which is no part of the program's.
struct Area {
    std::atomic<uint64_t> address;
    std::atomic<uint64_t> bytes;

    void assign(const void* start, size_t size) {
        address.store(reinterpret_cast<uint64_t>(start), std::memory_order_relaxed);
        bytes.store(size, std::memory_order_relaxed);
    }
};

enum class Doorbell : uint32_t { kQuiet, kRung, kCollectorAsleep };

// On while the process is at a peak that has no sample of residency. A thread that is about to give back
// `limit` bytes more than it has taken sets kAsked, and waits until the collector sets kOff.
struct PeakWatch {
    static constexpr uint32_t kOff = 0;
    static constexpr uint32_t kAsked = 1;

    std::atomic<uint32_t> limit{kOff};     // a futex
    std::atomic<uint32_t> usual_block{0};  // what a block of unknown size counts as
};

struct Control {
    // Set before the recorder sees this memory.
    Geometry geometry;
    Options options;
    uint64_t image = 0;
    // Robust, and locked by the collector: the kernel marks it if the collector dies.
    pthread_mutex_t collector{};

    // The next ticket. Taken with acq_rel; the collector's acquire load then sees every record that
    // was published before any lower ticket was taken, which is all that exact order needs.
    alignas(128) std::atomic<Word> ticket{0};

    // Apart, as every allocation and free reads it.
    alignas(128) PeakWatch peak{};

    alignas(128) std::atomic<Doorbell> doorbell{};  // a futex
    std::atomic<uint32_t> rings{0};                 // in use; released before their first ticket
    std::atomic<bool> stopped{false};               // the collector reads no more
    std::atomic<bool> wakes_at_mark{false};         // the collector would take a sample there
    // Of residency, at exit or exec. The second is a futex.
    std::atomic<uint32_t> samples_requested{0};
    std::atomic<uint32_t> samples_taken{0};
    std::atomic<int> exit_status{-1};
    Area session_area{};
    std::atomic<uint64_t> lost_events{0};
    std::atomic<uint64_t> lost_children{0};
    std::atomic<uint64_t> stalled_nanoseconds{0};
    std::atomic<uint64_t> stacks_compared{0};
    std::atomic<uint64_t> stacks_different{0};

    bool collector_listens() const {
        const int owner = __atomic_load_n(&collector.__data.__lock, __ATOMIC_RELAXED);
        return !stopped.load(std::memory_order_relaxed) && (owner & FUTEX_OWNER_DIED) == 0;
    }
};
static_assert(sizeof(Control) <= kPageBytes);

// Positions count words and never wrap.
struct RingHeader {
    // Released by the writer after each record; acquired by the collector.
    alignas(128) std::atomic<uint64_t> head{0};
    // Stored by the collector, which then looks at `writer_waits`; the writer does the reverse.
    // Both are sequentially consistent, so one of them sees the other.
    alignas(128) std::atomic<uint64_t> tail{0};
    std::atomic<uint32_t> writer_waits{0};  // a futex

    alignas(128) Area thread_area{};
    Area table_area{};

    Word* words() { return reinterpret_cast<Word*>(reinterpret_cast<char*>(this) + kPageBytes); }
};

}  // namespace memreel::ring
