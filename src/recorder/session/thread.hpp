#pragma once

#include "recorder/session/channel/ring_writer.hpp"
#include "recorder/session/peak_detector.hpp"
#include "recorder/session/sampled_blocks.hpp"
#include "recorder/unwind/stack_predictor.hpp"
#include "recorder/unwind/stack_table.hpp"

namespace memreel::recorder {

namespace python {
struct Interpreter;
struct ThreadStacks;
}  // namespace python

// What a thread is in the middle of.
enum class Activity : uint32_t {
    kProgram,
    kAllocator,  // the real allocator, on behalf of a hook: what it calls is part of that one block
    kRecorder,
    kShared,        // unknown, as another task runs on the same thread storage
    kUnrecordable,  // the thread's sandbox allows nothing
};

// With musl, the recorder's function that calls main. Its frame belongs to no hook, so it does not count
// below.
extern MEMREEL_HIDDEN constinit uint64_t caller_of_main;
bool is_in_recorder(uint64_t pc);

// What one thread records with. It outlives the thread, whose last frees come after all its destructors,
// and then passes to a new one. It starts small, and grows with use. Lives in zeroed memory.
class Thread {
public:
    // False if there is no memory.
    bool open(Channel& channel, Arena& memory);
    // Called by the thread that takes it over.
    void start(int id);
    int id() const { return id_; }
    // Catches up with a new epoch: renamed threads, unloaded modules, and the clock.
    void refresh(uint32_t epoch, uint32_t unloads);
    // Takes the memory that any event may need, before a sandbox forbids that.
    void grow_fully();

    // The id of the caller's stack, which is defined on the ring if it is new.
    MEMREEL_INLINE uint32_t stack_of(const Caller& caller) { return stack_of(caller, begin_guess(caller)); }

    // The same in two steps, between which the guess is on its way into the processor's cache. Other events
    // may come between them.
    MEMREEL_INLINE size_t begin_guess(const Caller& caller) {
        if (plain_predictor_ == nullptr || !plain_predictor_->is_worth_asking()) [[unlikely]] {
            return kNoGuess;
        }
        const size_t guess = plain_predictor_->guess_for(caller);
        plain_predictor_->prefetch(guess);
        return guess;
    }
    MEMREEL_INLINE uint32_t stack_of(const Caller& caller, size_t guess) {
        if (guess != kNoGuess && plain_predictor_ != nullptr) [[likely]] {
            if (const uint32_t id = plain_predictor_->prove(guess, caller, unwinder_); id != 0) [[likely]] {
                return id;
            }
        }
        return find_stack(caller.pc, caller.sp, caller.bp, guess);
    }

    // Who has called the running hook, from `return_address`, while another hook is in the real allocator.
    enum class Origin : uint8_t { kAllocator, kProgram, kUnknown };
    Origin origin_of_call(uint64_t return_address);

    MEMREEL_INLINE void announce_realloc(Word old) {
        // With room for the result too, as the collector may wait for that before it reads on.
        ring.reserve(1 + ring::kHeaderWords + 3);
        ring.write(Kind::kReallocIntent, 0, old);
    }

    void count_lost_event() { ++control_->lost_events; }
    bool wants_free_stacks() const { return options_.free_stacks; }
    bool records_python() const { return options_.python; }

    // One more than the bytes that may be allocated before the next sample; 0 if all blocks are kept.
    uint64_t draw_gap() { return options_.sample_gap == 0 ? 0 : gaps_.next(options_.sample_gap) + 1; }

    RingWriter ring;
    PeakDetector peak;
    Word unannounced_realloc;  // the old block of a realloc that is under way without an intent

    // See ReentrancyGuard.
    Activity* busy_flag;  // in thread storage for the outermost Thread, and else `activity`
    Activity activity;
    std::atomic<Thread*> inner;
    // The ThreadPool's, under its lock.
    int owner;  // 0 for an inner Thread
    const Activity* owner_activity;
    Thread* next;

private:
    using Name = std::array<char, 16>;

    static constexpr size_t kFirstFrames = 48;
    static constexpr size_t kNoGuess = SIZE_MAX;

    // Functions that the hot path seldom calls take a copy of the Caller, so that it can stay in registers.
    // This one is called more often, and takes the fields, as a copy through memory stalls the processor.
    uint32_t find_stack(uint64_t pc, uint64_t sp, uint64_t bp, size_t guess);
    uint32_t find_checked_stack(Caller caller);
    uint32_t look_up_stack(const Caller& caller, size_t guess);

    MEMREEL_INLINE uint64_t walk(const Caller& caller) {
        const uint64_t hash = unwinder_.walk(caller);
        if (unwinder_.needs_room()) [[unlikely]] {
            return walk_with_more_room(caller, hash);
        }
        return hash;
    }
    uint64_t walk_with_more_room(Caller caller, uint64_t hash);
    bool grow_unwinder(size_t frames);
    static Name current_name(Name otherwise);
    void count_lookup();
    void choose_plain_predictor();
    void clear_table();
    bool grow_table();
    uint32_t add_stack(uint64_t hash);
    uint32_t define_stack(uint64_t hash);
    // These two are in python/thread_stacks.cpp.
    void follow_python();
    uint32_t stack_with_python(Caller caller);
    void cross_check(const Caller& caller, uint32_t predicted);

    ring::Options options_;
    ring::Control* control_;
    Arena* memory_;
    int id_;
    uint32_t epoch_;
    uint32_t unloads_;
    Name name_;
    SampleGaps gaps_;
    uint32_t lookups_before_predictor_;
    StackPredictor* predictor_;               // large, so only a busy thread has one
    StackPredictor* plain_predictor_;         // the same, but null while a proved guess is not all it takes
    const python::Interpreter* interpreter_;  // null unless stacks have Python's frames
    python::ThreadStacks* python_;
    // The memory for each larger size of the table. All but the two in use are zero, or not yet taken.
    std::array<void*, 7> tables_;
    size_t table_growths_;
    StackTable stacks_;
    Unwinder unwinder_;
    alignas(64) std::array<std::byte, Unwinder::bytes_for(kFirstFrames)> first_frames_;
};

}  // namespace memreel::recorder
