#pragma once

#include "recorder/linking/modules.hpp"
#include "recorder/session/sampled_blocks.hpp"
#include "recorder/session/thread.hpp"
#include "recorder/unwind/rule_cache.hpp"

namespace memreel::recorder {

// The recording of this process image. The kernel zeroes it in a forked child, however the child was
// made, and zeroed means "not yet connected". So a child never writes to its parent's rings.
class alignas(ring::kPageBytes) Session {
public:
    // Changes whenever threads have something to catch up with; 0 until connected.
    MEMREEL_INLINE uint32_t epoch() const { return epoch_.load(std::memory_order_acquire); }
    void advance_epoch();
    // A thread has been renamed.
    void names_changed() {
        if (epoch() != 0) advance_epoch();
    }

    // Connects on first use. `fork_serial` is that of the calling thread's last fork.
    void connect(uint64_t fork_serial);
    // Null unless recording.
    ring::Control* control() const { return stopped_ ? nullptr : control_; }
    void stop();
    int pid() const { return pid_; }
    MEMREEL_INLINE bool sampling() const { return sampling_; }

    // From now on, code without unwind information is left through its frame pointer. That is right only
    // where a runtime is known to keep one, as those do that write a perf map.
    void trust_frame_pointers();
    bool trusts_frame_pointers();

    // A Thread for the caller: that of a thread which has ended, or a new one. Null if none can be had.
    Thread* claim_thread(int id);

    // Notices unloaded modules.
    void sweep_modules(Thread& thread);
    // The addresses in the stacks and rules so far may now be other code.
    void forget_code();
    uint32_t unloads() const { return unloads_; }

private:
    Thread* find_abandoned(int id);
    Thread* add_thread();

    std::atomic<uint32_t> epoch_;
    std::atomic<uint32_t> unloads_;
    std::atomic<bool> stopped_;
    std::atomic<bool> lock_;
    bool sampling_ = false;
    ring::Control* control_ = nullptr;
    int pid_ = 0;
    void* last_mapping_ = nullptr;
    size_t last_mapping_bytes_ = 0;
    Thread* probe_ = nullptr;  // where the search for an ended thread goes on

public:
    LargeBlocks large_blocks;
    SampledBlocks sampled;
    Modules modules;
    RuleCache rules;
};

extern MEMREEL_HIDDEN constinit Session session;

}  // namespace memreel::recorder
