#include "recorder/session/session.hpp"

#include <unistd.h>

#include "recorder/runtimes/perf_map.hpp"
#include "recorder/session/connection.hpp"
#include "recorder/session/environment.hpp"

namespace memreel::recorder {
namespace {

// Enough to keep the idle threads a small share of all, at a constant cost for each new one.
constexpr int kProbesForEndedThread = 16;

// What a forked child does inherit.
constinit struct {
    std::atomic<uint32_t> epochs;
    std::atomic<bool> frame_pointers;
    ring::Control* control = nullptr;
    Thread* threads = nullptr;
} lineage;

}  // namespace

constinit Session session{};

void Session::advance_epoch() {
    // Whichever store comes last, its value is one that no thread has seen before this change.
    epoch_.store(++lineage.epochs, std::memory_order_release);
}

void Session::connect(uint64_t fork_serial) {
    // Without a system call, as the image may have been left out because of a sandbox.
    if (SessionAddress::get().variable == nullptr) return advance_epoch();
    const Locked locked(lock_);
    if (epoch() != 0) return;
    while (lineage.threads != nullptr) std::exchange(lineage.threads, lineage.threads->next)->destroy();

    ring::Control* parent = lineage.control;
    if (system_call(SYS_madvise, this, sizeof *this, MADV_WIPEONFORK) == 0) {
        control_ = connect_to_collector(
            {.forked_from = parent != nullptr ? parent->image : 0, .fork_serial = fork_serial});
    }
    if (parent != nullptr && control_ == nullptr) {
        ++parent->lost_children;
    } else {
        if (parent != nullptr) unmap(parent, ring::kPageBytes);
        lineage.control = control_;
    }
    if (control_ != nullptr) control_->session_area.assign(this, sizeof *this);
    sampling_ = control_ != nullptr && control_->options.sample_gap != 0;
    pid_ = static_cast<int>(system_call(SYS_getpid));
    last_mapping_ = control_;
    last_mapping_bytes_ = ring::kPageBytes;
    advance_epoch();
}

void Session::stop() {
    stopped_ = true;
    advance_epoch();
}

Thread* Session::claim_thread(int id) {
    const Locked locked(lock_);
    Thread* thread = find_abandoned(id);
    if (thread == nullptr) thread = add_thread();
    if (thread != nullptr) thread->owner = id;
    return thread;
}

Thread* Session::find_abandoned(int id) {
    const int probes = std::min<int>(kProbesForEndedThread, static_cast<int>(control_->rings));
    for (int i = 0; i < probes; ++i) {
        probe_ = probe_ != nullptr && probe_->next != nullptr ? probe_->next : lineage.threads;
        if (probe_->owner == id || system_call(SYS_tgkill, pid_, probe_->owner, 0) == -ESRCH) return probe_;
    }
    return nullptr;
}

Thread* Session::add_thread() {
    const ring::Geometry& geometry = control_->geometry;
    const uint32_t index = control_->rings;
    auto* thread = index < geometry.max_rings ? static_cast<Thread*>(map_private(sizeof(Thread))) : nullptr;
    if (thread == nullptr) return nullptr;
    ring::RingHeader* header =
        map_next_ring(last_mapping_, last_mapping_bytes_, geometry.mapped_bytes(index));
    if (header == nullptr) return thread->destroy(), nullptr;
    last_mapping_ = header;
    last_mapping_bytes_ = geometry.mapped_bytes(index);
    thread->open(*control_, *header, geometry.ring_bytes(index));
    thread->next = lineage.threads;
    lineage.threads = thread;
    control_->rings.store(index + 1, std::memory_order_release);
    return thread;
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
    if (modules.sweep(thread.ring)) forget_code();
}

void Session::forget_code() {
    rules.clear();
    ++unloads_;
    advance_epoch();
}

}  // namespace memreel::recorder
