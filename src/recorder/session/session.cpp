#include "recorder/session/session.hpp"

#include <unistd.h>

#include <memory>
#include <utility>

#include "recorder/linking/linkage.hpp"
#include "recorder/python/interpreter.hpp"
#include "recorder/runtimes/perf_map.hpp"
#include "recorder/safe_read.hpp"
#include "recorder/session/channel/connection.hpp"
#include "recorder/session/environment.hpp"
#include "recorder/snapshot/snapshot_request.hpp"

namespace memreel::recorder {
namespace {

constexpr uint64_t kNanosecondsForThreadsToLeave = 1'000'000'000;
// An allocator asks the kernel for up to about this much more than the block that it needs.
constexpr size_t kAllocatorSlackBytes = 2 << 20;

enum class ForkDetection : uint8_t { kUndecided, kByKernel, kByCanary, kNone };

// What a forked child inherits: counters that must not repeat, and what it has to clear away.
constinit struct {
    std::atomic<uint32_t> epochs;
    std::atomic<bool> frame_pointers;
    ForkDetection fork_detection{};
    uintptr_t* canary = nullptr;  // a page that a forked child lacks, and that holds its own address inverted
    SharedPages pages;
    ring::Control* nearest_recorded = nullptr;  // of this process, or else of an ancestor
    Channel channel;
    ThreadPool threads;
} lineage;

void prepare_for_forks() {
    if (lineage.fork_detection == ForkDetection::kByKernel) return;
    if (system_call(SYS_madvise, &session, sizeof session, MADV_WIPEONFORK) == 0) {
        lineage.fork_detection = ForkDetection::kByKernel;
        return;
    }
    // gVisor refuses that, and so does Linux before 4.14.
    lineage.canary = static_cast<uintptr_t*>(map_private(ring::page_bytes()));
    const bool works = lineage.canary != nullptr &&
                       system_call(SYS_madvise, lineage.canary, ring::page_bytes(), MADV_DONTFORK) == 0;
    if (works) *lineage.canary = ~reinterpret_cast<uintptr_t>(lineage.canary);
    lineage.fork_detection = works ? ForkDetection::kByCanary : ForkDetection::kNone;
}

// A child has its parent's private memory, and holes where the rings were.
void drop_parents_memory(bool is_mid_event) {
    if (is_mid_event) {
        // The event that was interrupted goes on, into memory that no one reads.
        for (const Arena::Chunk hole : lineage.channel.memory().chunks()) {
            system_call(SYS_mmap, hole.data(), hole.size(), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        }
        lineage.threads.disown_all();
    } else {
        lineage.threads.unmap_all();
    }
    // Another thread of the parent may have held its lock.
    std::construct_at(&lineage.threads);
    lineage.channel.forget();
}

// Whether a limit on address space, data or mappings keeps the process from mapping this much.
bool is_beyond_limits(size_t bytes) {
    // Under mlockall, a probe that can be accessed would be filled with memory.
    const long probe =
        system_call(SYS_mmap, 0, bytes, new_mappings_are_locked ? PROT_NONE : PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (probe >= 0) unmap(mapped_or_null(probe), bytes);
    return probe == -ENOMEM;
}

}  // namespace

constinit Session session{};

Channel& Session::channel() { return lineage.channel; }
ring::Bell* Session::bell() { return lineage.pages.bell; }
ThreadPool& Session::threads() { return lineage.threads; }

void Session::advance_epoch() {
    // Whichever store comes last, its value is one that no thread has seen before this change.
    epoch_.store(++lineage.epochs, std::memory_order_release);
}

void Session::connect(uint64_t fork_serial, bool is_mid_event) {
    // Without a system call, as the image may have been left out because of a sandbox.
    if (SessionAddress::get().variable == nullptr) return advance_epoch();
    const MutexLock lock(mutex_);
    // A detach also advances the epoch, so the address is still there.
    if (epoch() != 0) return;
    drop_parents_memory(is_mid_event);
    prepare_for_forks();
    ring::Control* parent = lineage.nearest_recorded;
    if (!open({.forked_from = parent != nullptr ? parent->image : 0, .fork_serial = fork_serial}) &&
        parent != nullptr) {
        ++parent->lost_children;
    }
    advance_epoch();
}

// Returns whether the collector has answered.
bool Session::open(const ring::Hello& hello) {
    pid_ = static_cast<int>(system_call(SYS_getpid));
    if (!connect_to_collector(hello, lineage.pages)) return false;
    ring::Control& control = *lineage.pages.control;
    if (control.version != ring::kVersion) {
        control.departure = ring::Departure::kOtherVersion;
        lineage.nearest_recorded = nullptr;
        return true;
    }
    lineage.nearest_recorded = &control;
    control.session_area.assign(this, sizeof *this);
    control.uses_musl = &c_library() == &kMusl;
    prepare_for_snapshots(control.snapshots);
    sampling_ = control.options.sample_gap != 0;
    holds_memory_ = true;
    has_waited_for_threads_ = gave_way_ = false;
    channel().open({reinterpret_cast<std::byte*>(&control), ring::page_bytes()}, *lineage.pages.bell, [] {
        session.control_ = nullptr;
        session.advance_epoch();
    });
    threads().open(channel(), pid_);
    // In this order: a thread that sees the new Control must not take its old Thread for current.
    generation_ = ++lineage.epochs;
    control_ = &control;
    if (lineage.fork_detection == ForkDetection::kNone) channel().close(ring::Departure::kCannotSeeForks);
    return true;
}

bool Session::end(ring::Departure departure) {
    notice_fork();
    const MutexLock lock(mutex_);
    if (holds_memory_) channel().close(departure);
    return release_memory();
}

bool Session::release_memory() {
    if (!holds_memory_) return true;
    // A thread that did not leave in time may be suspended for good, so it is waited for only once.
    const bool has_waited = std::exchange(has_waited_for_threads_, true);
    if (!threads().wait_until_unused(has_waited ? 0 : kNanosecondsForThreadsToLeave)) return false;
    channel().memory().unmap_all();
    threads().unmap_all();
    zero_memory(&large_blocks, reinterpret_cast<char*>(this + 1) - reinterpret_cast<char*>(&large_blocks));
    holds_memory_ = false;
    return true;
}

bool Session::begin() {
    notice_fork();
    if (epoch() == 0) connect(0, false);
    const MutexLock lock(mutex_);
    if (control_ == nullptr && SessionAddress::get().variable != nullptr && release_memory() && open({}))
        advance_epoch();
    return control_ != nullptr;
}

bool Session::attach(const char* address) {
    const MutexLock lock(mutex_);
    if (holds_memory_) return false;
    // A process that was forked outside a recording has not done these.
    drop_parents_memory(false);
    prepare_for_forks();
    SessionAddress::replace(address);
    if (open({}) && control_ != nullptr) return advance_epoch(), true;
    SessionAddress::replace(nullptr);
    return false;
}

void Session::detach() {
    notice_fork();
    const MutexLock lock(mutex_);
    SessionAddress::replace(nullptr);
    if (holds_memory_) channel().close(ring::Departure::kCollectorGone);
    advance_epoch();
    has_waited_for_threads_ = false;
    if (!release_memory()) return;
    lineage.nearest_recorded = nullptr;
    // One mapped page would keep the whole shared file in memory. Zeroed, these say that no one listens.
    for (void* page : std::array<void*, 2>{lineage.pages.control, lineage.pages.bell}) {
        if (page == nullptr) continue;
        system_call(SYS_mmap, page, ring::page_bytes(), PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    }
}

bool Session::is_listened_to() {
    notice_fork();
    return control_ != nullptr && channel().collector_listens();
}

bool Session::give_way(size_t bytes) {
    notice_fork();
    if (bytes > SIZE_MAX - kAllocatorSlackBytes || epoch() == 0) return false;
    const MutexLock lock(mutex_);
    // Another thread may have made room since this one failed.
    if (!holds_memory_) return gave_way_;
    const size_t own = channel().memory().mapped_bytes() + threads().memory().mapped_bytes();
    const bool has_other_cause = !is_beyond_limits(bytes + kAllocatorSlackBytes);
    if (has_other_cause || (bytes > own && is_beyond_limits(bytes - own))) return false;
    channel().close(ring::Departure::kProgramNeededMemory);
    return gave_way_ = release_memory();
}

bool Session::must_check_for_fork() { return lineage.fork_detection == ForkDetection::kByCanary; }

void Session::notice_fork() {
    if (!must_check_for_fork() || epoch() == 0 || system_call(SYS_getpid) == pid_) return;
    // A child of vfork has another id too, but shares this memory.
    const auto canary = reinterpret_cast<uintptr_t>(lineage.canary);
    if (!is_readable(canary) || *lineage.canary != ~canary) zero_memory(this, sizeof *this);
}

void Session::trust_frame_pointers() {
    if (lineage.frame_pointers.exchange(true)) return;
    rules.clear();
    ++unloads_;
    if (epoch() != 0) advance_epoch();
}

bool Session::trusts_frame_pointers() {
    if (!lineage.frame_pointers && has_fresh_perf_map()) trust_frame_pointers();
    return lineage.frame_pointers;
}

void Session::sweep_modules(Thread& thread) {
    python::notice_unloads();
    if (!modules.sweep(thread.ring)) return;
    debug_frames.sweep();
    forget_code();
}

void Session::forget_code() {
    rules.clear();
    ++unloads_;
    advance_epoch();
}

}  // namespace memreel::recorder
