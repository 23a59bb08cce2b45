#pragma once

#include "recorder/session/peak_detector.hpp"
#include "recorder/session/ring_writer.hpp"
#include "recorder/session/sampled_blocks.hpp"
#include "recorder/unwind/stack_predictor.hpp"
#include "recorder/unwind/stack_table.hpp"

namespace memreel::recorder {

// What one thread records with. It outlives the thread, whose last frees come after all its
// destructors, and then passes to a new one. Lives in zeroed memory.
class Thread {
public:
    void open(ring::Control& control, ring::RingHeader& header, size_t ring_bytes);
    // Called by the thread that takes it over.
    void start(int id);
    // Catches up with renamed threads and unloaded modules.
    void refresh(uint32_t unloads);
    // Frees what it holds, and itself.
    void destroy();

    // The id of the caller's stack, which is defined on the ring if it is new.
    MEMREEL_INLINE uint32_t stack_of(const Caller& caller) { return finish(begin_lookup(caller)); }

    // The same in two steps. The table is often too large for the cache, so other work should go between
    // them.
    struct Lookup {
        uint32_t id;  // 0 until known
        uint32_t serial;
        size_t guess;
        uint64_t hash;
    };
    MEMREEL_INLINE Lookup begin_lookup(const Caller& caller) {
        Lookup lookup{.serial = ++lookups_, .guess = predictor_.guess_for(caller)};
        if (predictor_.is_worth_asking()) lookup.id = predictor_.prove(lookup.guess, caller, unwinder_);
        if (options_.check_unwinder) [[unlikely]] {
            cross_check(caller, lookup.id);
        }
        if (lookup.id == 0) stacks_.prefetch(lookup.hash = unwinder_.walk(caller));
        return lookup;
    }
    [[gnu::noinline, gnu::cold]] uint32_t stack_again(Caller caller) { return stack_of(caller); }
    // Only the latest may be finished.
    MEMREEL_INLINE bool is_latest(const Lookup& lookup) const { return lookup.serial == lookups_; }
    MEMREEL_INLINE uint32_t finish(const Lookup& lookup) {
        if (lookup.id != 0) return lookup.id;
        uint32_t id = stacks_.find(lookup.hash);
        if (id == 0) id = define_stack(lookup.hash);
        predictor_.learn(lookup.guess, id, unwinder_);
        return id;
    }

    void count_lost_event() { ++control_->lost_events; }
    bool wants_free_stacks() const { return options_.free_stacks; }

    // One more than the bytes that may be allocated before the next sample; 0 if all blocks are kept.
    uint64_t draw_gap() { return options_.sample_gap == 0 ? 0 : gaps_.next(options_.sample_gap) + 1; }

    RingWriter ring;
    PeakDetector peak;
    // The session's, under its lock.
    int owner;
    Thread* next;

private:
    using Name = std::array<char, 16>;

    static Name current_name(Name otherwise);
    void declare_table();
    uint32_t define_stack(uint64_t hash);
    void cross_check(const Caller& caller, uint32_t predicted);

    ring::Options options_;
    ring::Control* control_;
    uint32_t unloads_;
    Name name_;
    SampleGaps gaps_;
    uint32_t lookups_;
    StackTable stacks_;
    StackPredictor predictor_;
    Unwinder unwinder_;
    alignas(64) std::array<std::byte, Unwinder::bytes_for(Unwinder::kMaxCapacity)> unwinder_memory_;
};

}  // namespace memreel::recorder
