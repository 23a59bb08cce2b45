#pragma once

#include "recorder/linking/code_requests.hpp"
#include "recorder/linking/modules.hpp"
#include "recorder/python/session_state.hpp"
#include "recorder/session/sampled_blocks.hpp"
#include "recorder/session/thread_pool.hpp"
#include "recorder/unwind/fallbacks/debug_frames.hpp"
#include "recorder/unwind/rule_cache.hpp"

namespace memreel::recorder {

// The recording of this process image.
//
//                 connect()                 end(), or no collector              all threads have left it
//   unconnected  ---------->  recording  --------------------------->  ended  --------------------------+
//        ^                        ^                                                                     |
//        |                        +-------------------- begin() ---------------  memory given back  <---+
//        +--- fork, from any state
//
// The kernel zeroes this object in a forked child, however the child was made, and zeroed means
// unconnected. So a child never writes to its parent's rings. globals.hpp lists what a child does inherit.
class alignas(ring::kMaxPageBytes) Session {
public:
    // Changes whenever threads have something to catch up with; 0 until connected. The acquire pairs with
    // the release in advance_epoch().
    MEMREEL_INLINE uint32_t epoch() const { return epoch_.load(std::memory_order_acquire); }
    void advance_epoch();
    // A thread has been renamed, or has changed how it can read the clock.
    void names_changed() {
        if (epoch() != 0) advance_epoch();
    }
    // Differs for each recording that this memory has seen. A Thread belongs to one.
    uint32_t generation() const { return generation_; }

    // Connects on first use. `fork_serial` is that of the calling thread's last fork. `is_mid_event` says
    // that a signal handler has forked while the thread was recording an event, to which it may return.
    void connect(uint64_t fork_serial, bool is_mid_event);
    // Stops recording, and gives the memory back unless a thread stays in the recorder for long. Returns
    // whether it did. The caller must not hold a ReentrancyGuard.
    bool end(ring::Departure departure);
    // Records again after an end, as a new image. Returns whether it is recording.
    bool begin();
    // Begins a recording with the collector that `address` leads to. Call detach() first. Returns whether it
    // is recording.
    bool attach(const char* address);
    // Ends the session, whose collector has stopped reading, and keeps later children out of it.
    void detach();
    // Whether a collector is reading what is recorded.
    bool is_listened_to();
    // The program has failed to get this much memory. Ends the session if its own memory is what stands in
    // the way, and returns whether the call is worth trying again.
    bool give_way(size_t bytes);

    // Where the kernel will not zero this object, each event must ask notice_fork() to do so.
    static bool must_check_for_fork();
    void notice_fork();

    // Null unless recording. The page stays mapped for ever, so it needs no ReentrancyGuard.
    ring::Control* control() const { return control_; }
    static Channel& channel();
    // Null until this process or its parent has connected.
    static ring::Bell* bell();
    static ThreadPool& threads();
    int pid() const { return pid_; }
    MEMREEL_INLINE bool sampling() const { return sampling_; }

    // Calls `visit` with each mapping that the recorder has made, and with this object.
    template <class Visit>
    void for_each_mapping(Visit visit) {
        const MutexLock lock(mutex_);
        visit(std::as_bytes(std::span(this, 1)));
        if (!holds_memory_) return;
        for (const Arena* arena : {&channel().memory(), &threads().memory()}) {
            for (const std::span<const std::byte> chunk : arena->chunks()) visit(chunk);
        }
    }

    // From now on, code without unwind information is left through its frame pointer, with no evidence
    // needed. That is right only where a runtime is known to keep one, as those do that write a perf map.
    void trust_frame_pointers();
    bool trusts_frame_pointers();

    // Notices unloaded modules.
    void sweep_modules(Thread& thread);
    // The addresses in the stacks and rules so far may now be other code.
    void forget_code();
    uint32_t unloads() const { return unloads_; }

private:
    bool open(const ring::Hello& hello);
    bool release_memory();

    std::atomic<uint32_t> epoch_;
    std::atomic<uint32_t> unloads_;
    bool sampling_ = false;
    bool holds_memory_ = false;
    bool has_waited_for_threads_ = false;
    bool gave_way_ = false;
    int pid_ = 0;
    std::atomic<uint32_t> generation_;
    std::atomic<ring::Control*> control_;
    Mutex mutex_;  // of all changes of state but the one to "ended"

public:
    // All from here on is zeroed when the memory is given back.
    alignas(ring::kMaxPageBytes) LargeBlocks large_blocks;
    SampledBlocks sampled;
    Modules modules;
    CodeRequests code_requests;
    DebugFrames debug_frames;
    Mutex registered_frames_mutex;  // here, so that a forked child does not inherit it held
    RuleCache rules;
    python::SessionState python;
};

extern MEMREEL_HIDDEN constinit Session session;

}  // namespace memreel::recorder
