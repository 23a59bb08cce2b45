#pragma once

#include "recorder/ring_writer.hpp"
#include "recorder/sampled_blocks.hpp"
#include "recorder/stack_table.hpp"
#include "recorder/unwinder.hpp"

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
    MEMREEL_INLINE uint32_t stack_of(const Caller& caller) { return id_of(walk(caller)); }

    // The same in two steps. The table is often too large for the cache, so other work should go
    // between them, but no other walk.
    MEMREEL_INLINE uint64_t walk(const Caller& caller) {
        const uint64_t hash = unwinder_.walk(caller, ring);
        if (options_.check_unwinder) [[unlikely]] {
            cross_check(caller);
        }
        stacks_.prefetch(hash);
        return hash;
    }
    MEMREEL_INLINE uint32_t id_of(uint64_t hash) {
        const uint32_t id = stacks_.find(hash);
        return id != 0 ? id : define_stack(hash);
    }

    // Whether the walk that gave this hash is still the last.
    MEMREEL_INLINE bool last_walk_was(uint64_t hash) const { return unwinder_.hash() == hash; }
    void count_lost_event() { ++control_->lost_events; }
    bool wants_free_stacks() const { return options_.free_stacks; }

    // One more than the bytes that may be allocated before the next sample; 0 if all blocks are kept.
    uint64_t draw_gap() { return options_.sample_gap == 0 ? 0 : gaps_.next(options_.sample_gap) + 1; }

    RingWriter ring;
    // The session's, under its lock.
    int owner;
    Thread* next;

private:
    using Name = std::array<char, 16>;

    static Name current_name();
    void declare_table();
    uint32_t define_stack(uint64_t hash);
    void cross_check(const Caller& caller);

    ring::Options options_;
    ring::Control* control_;
    uint32_t unloads_;
    Name name_;
    SampleGaps gaps_;
    StackTable stacks_;
    Unwinder unwinder_;
};

}  // namespace memreel::recorder
