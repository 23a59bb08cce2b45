#pragma once

// The memory that a recorded program shares with the collector. There are two sealed memfds:
//
//   one for each process image    | Control | RingHeader, buffer | buffer | RingHeader, buffer | ...
//   one for the whole recording   | Bell |
//
// The first is sparse, and the recorder lays out all that follows Control as it needs it. Parts refer
// to each other by their offsets in the file. Nothing here is a type of libc, as the two sides may have
// different ones. The program can overwrite all of it, so the collector checks whatever it reads.
//
// Where a comment names no memory order, the access is sequentially consistent. tests/protocols has a model
// of each protocol, which must follow any change of an order.

#include <linux/futex.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "ring/code_request.hpp"
#include "ring/handshake.hpp"
#include "ring/linked_allocators.hpp"
#include "ring/page.hpp"
#include "ring/record.hpp"
#include "ring/snapshot_request.hpp"
#include "ring/spike_watch.hpp"

namespace memreel::ring {

inline constexpr char kMemoryName[] = "memreel-rings";

struct Options {
    bool use_counter = false;
    bool free_stacks = false;
    bool check_unwinder = false;
    uint64_t sample_gap = 0;  // mean bytes between samples; 0 to record every block
    uint64_t sample_seed = 0;
    uint32_t max_stack_ids = kMaxStackId;  // of one ring; the collector must remember that many stacks
    bool mono = true;                      // whether to load the Mono module
    bool python = true;
    bool check_python = false;
};

// A range of the recorder's private memory, which the collector must not take for the program's.
struct Area {
    std::atomic<uint64_t> address;
    std::atomic<uint64_t> bytes;

    void assign(const void* start, size_t size) {
        address.store(reinterpret_cast<uint64_t>(start), std::memory_order_relaxed);
        // Pairs with the collector, which loads `bytes` first.
        bytes.store(size, std::memory_order_release);
    }
};
inline constexpr size_t kMaxAreas = 96;

// A ring has one writer, a thread of the program, and one reader, the collector. Positions count words
// and never wrap; a record starts at its position modulo the buffer's size. It is never split: one that
// passes the buffer's end runs on into spare room behind it, the overrun.
//
//              tail                  head
//   | free     | published records   | being written | free     | overrun |
//
//   writer                                   collector
//   fills in a record
//   head.store(release)  ------------------> head.load(acquire)
//                                            reads the records
//   tail.load()  <-------------------------- tail.store()
//   reuses their room
//
// A writer with no room sets `writer_waits`, reads `tail` again, and sleeps. The collector stores `tail`
// and then reads `writer_waits`. All four are sequentially consistent, so one side sees the other.
//
// A ring starts small, so that a quiet thread costs little. To grow, the writer describes a larger
// buffer, counts it, and writes there from its present position on. It need not wait for the old buffer
// to be read, as it never uses that again.
struct RingHeader {
    static constexpr std::array<size_t, 5> kBufferBytes = {4 << 10, 16 << 10, 64 << 10, 256 << 10, 2 << 20};

    struct Buffer {
        uint64_t first_position;
        uint64_t offset;
        uint64_t bytes;  // a power of two, without the overrun
    };

    alignas(128) std::atomic<uint64_t> head{0};
    // Released after the buffer is described and before `head` passes into it. The collector acquires it
    // after `head`.
    std::atomic<uint32_t> buffer_count{0};

    alignas(128) std::atomic<uint64_t> tail{0};
    std::atomic<uint32_t> writer_waits{0};  // a futex

    alignas(128) std::array<Buffer, kBufferBytes.size()> buffers{};
    uint64_t next_ring = 0;  // an offset; valid once Control::rings counts that ring
};

inline constexpr size_t kMaxOverrunBytes = (kMaxRecordWords + 1) * sizeof(Word);

// Also the size of the largest record that such a buffer takes.
constexpr size_t overrun_bytes(size_t buffer_bytes) { return std::min(buffer_bytes / 2, kMaxOverrunBytes); }

// Lets the collector scan resident memory at a peak, before the program frees what made it. The collector
// turns the watch on while the process is at a peak that it has not scanned.
//
//            collector: at a new peak           thread: about to have freed `limit` bytes net
//   kOff  ---------------------------->  limit  --------------------------------------------->  kAsked
//     ^                                                                 (rings, and sleeps)        |
//     +------------------ collector: has scanned; or thread: has waited 20 ms ---------------------+
//
// Every free reads `limit`, relaxed. It guards no data, and a stale value only moves a scan a little.
struct PeakWatch {
    static constexpr uint32_t kOff = 0;
    static constexpr uint32_t kAsked = 1;

    std::atomic<uint32_t> limit{kOff};     // a futex
    std::atomic<uint32_t> usual_block{0};  // what a block of unknown size counts as
    bool is_patient = false;  // the user has asked for a snapshot of the peak, so a thread waits 2 s more
};

// Why the recorder ended its session while the program ran on.
enum class Departure : uint32_t {
    kNone,
    kOtherVersion,  // has this value in every version
    kAsked,
    kProgramNeededMemory,
    kNoMemory,
    kCannotSeeForks,
    kCollectorGone,
    kDetached,  // written by the collector, while the threads are stopped
};

// What a thread meets before its first event. Only an attach has it other than open, in this order.
enum class Gate : uint32_t {
    // The thread's call is not recorded. Hooks may be left from an earlier recording, and a thread that
    // waited
    // in one might hold a lock that the errand needs.
    kBypassed = 2,
    // The thread waits, outside the allocator. So the collector finds the heap at rest, however busy they
    // are.
    kClosed = 1,
    kOpen = 0,
};

// Tickets put the records of all rings in one order. Suppose that thread A frees a block and thread B
// gets its address next. A publishes before the real free, and B takes its ticket after the real malloc:
//
//   A: takes ticket 7, stores head (release), frees
//   B:                                           allocates, takes ticket 8 (release), stores head
//   collector:                                      loads `ticket` = 9 (acquire), loads every head
//
// The allocator makes A's free happen before B's allocation, or the two could not share the block's bytes. So
// A's increment happens before B's, and gets the lower ticket. The collector's load pairs with B's increment,
// even if it reads a later one, as increments continue a release sequence. A's store of its head therefore
// happens before the collector's load of it: whenever a round may include ticket 8, it sees A's record too.
// This holds under the C++ memory model, and so on any processor. A ticket that is taken but not yet
// published is not waited for, because nothing can have depended on its record.
struct Control {
    // These two stay first in every version.
    uint32_t version = kVersion;
    std::atomic<Departure> departure{};
    // Written before `departure`. Later records may depend on calls that were not recorded.
    Word last_ticket = 0;

    // Set before the recorder sees this memory.
    uint64_t usable_bytes = 0;  // of the file
    Options options;
    uint64_t image = 0;

    alignas(128) std::atomic<Word> ticket{0};  // the next to be taken

    // On a cache line of its own, as every allocation and free reads it.
    alignas(128) PeakWatch peak{};
    alignas(128) SpikeWatch spike{};

    alignas(128) std::atomic<bool> rung{false};  // see Bell
    std::atomic<bool> stopped{false};            // the collector reads no more
    std::atomic<bool> wakes_at_mark{false};      // the collector would scan resident memory at a mark
    // Released when a ring is ready, and before it takes a ticket. The collector acquires it after `ticket`.
    std::atomic<uint32_t> rings{0};
    uint64_t first_ring = 0;  // an offset
    Area session_area{};
    std::array<Area, kMaxAreas> areas{};  // all its other private memory

    // The last scan of resident memory, at exit or exec. The second is a futex.
    std::atomic<uint32_t> samples_requested{0};
    std::atomic<uint32_t> samples_taken{0};
    std::atomic<int> exit_status{-1};
    std::atomic<uint64_t> threads_without_ring{0};
    std::atomic<uint64_t> lost_events{0};
    std::atomic<uint64_t> lost_children{0};
    std::atomic<uint64_t> stalled_nanoseconds{0};
    std::atomic<uint64_t> stacks_compared{0};
    std::atomic<uint64_t> stacks_different{0};
    SnapshotMailbox snapshots{};
    CodeMailbox code{};
    ModuleMailbox modules{};
    std::atomic<Gate> gate{Gate::kOpen};  // a futex
    // Set before the first ring.
    std::atomic<bool> uses_musl{false};
};
static_assert(sizeof(Control) <= kMinPageBytes);

// The doorbell of a recording. Any image can wake a thread of the collector with it, and the image's own
// Control::rung tells that thread where the work is.
//
//   program                                  collector
//   publishes records                        heard = count
//   if rung was set already: done            for each image with `rung`: clears it, reads the rings
//   sets rung, ++count                       ++sleepers
//   if sleepers != 0: futex wake             futex wait, unless count != heard
//
// No ring is missed. One before `heard` is read has set `rung` for the search to find. One after it has
// changed `count`, so the wait either does not begin or is seen in `sleepers`.
//
// Both sides change `rung` by exchanges. A thread that finds it set thereby releases its records to the
// collector, which is yet to clear it. After a mere store, the collector could read the rings too early.
struct Bell {
    std::atomic<uint32_t> count{0};  // a futex
    std::atomic<uint32_t> sleepers{0};
    // A robust futex with the id of the collector's main thread, which the kernel marks if that thread dies.
    alignas(128) std::atomic<uint32_t> collector{0};
    NetworkMailbox networks;
    PlainModules plain_modules;

    // Returns whether the caller must wake a sleeper on `count`.
    bool ring_for(Control& control) {
        if (control.rung.exchange(true)) return false;
        ++count;
        return sleepers != 0;
    }
    bool collector_lives() const {
        const uint32_t owner = collector.load(std::memory_order_relaxed);
        return owner != 0 && (owner & FUTEX_OWNER_DIED) == 0;
    }
};
static_assert(sizeof(Bell) <= kMinPageBytes);

}  // namespace memreel::ring
