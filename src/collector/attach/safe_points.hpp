#pragma once

#include <map>
#include <optional>

#include "collector/attach/target.hpp"
#include "collector/snapshot/threads/stopped_threads.hpp"

namespace memreel::collector {

// Judges where the stopped threads of a process are, and lets some run until they are where an attach needs
// them. Threads are judged by their whole stacks, as a signal handler or a library's constructor can be
// anywhere.
//
// To load the recorder, a thread takes the locks of the loader and the allocator. So the borrowed one must be
// outside both, and no other may be in program code that the loader has called, where it could hold the
// loader's lock for ever. It is only better if the others are outside the allocator, the loader and fork: the
// errand then needs none of them to run, and no child is forked with a half-loaded library.
class SafePoints {
public:
    // It takes its time, so make it before the threads are stopped.
    explicit SafePoints(Target& target);

    // Returns what stands in the way of loading the recorder, as in "its thread 7 stays inside ...".
    std::optional<std::string> prepare_for_errand(StoppedThreads& threads);
    // After that: the thread that is least likely to hold a lock of the program.
    uint32_t best_to_borrow() const;

    // A function's first instructions have moved to `slot`, so a thread that is there is inside the function.
    void add_trampoline(uint64_t function, Range slot);

    // Lets threads run until none is inside glibc's allocator, so that its heap is consistent. False if that
    // takes too long. The hooks must be bound and their gate closed, which keeps a thread from going in
    // again. `recorder` is where their code is.
    bool empty_allocator(StoppedThreads& threads, uint32_t borrowed, Range recorder);

    // Where the threads go on when their signal handlers return.
    std::vector<uint64_t> interrupted_addresses(const StoppedThreads& threads);

    // Whether a library other than libc defines malloc, and whether the executable does.
    bool has_other_allocator() const { return has_other_allocator_; }
    bool has_own_malloc() const { return has_own_malloc_; }

private:
    enum Place : uint8_t {
        kLibcAllocator = 1,
        kOtherAllocator = 2,
        kLoader = 4,
        kFork = 8,
        kRecorder = 16,
        kLoaderCallback = 32,
        kEarlierErrand = 64,  // of a memreel that was killed
        kUnmapping = 128,     // free jumps there, and so leaves no frame of its own
    };
    struct Verdict {
        // It holds while these two stay the same.
        std::vector<uint64_t> registers;
        bool has_signal = false;

        uint64_t instruction_pointer = 0;
        unsigned places = 0;
        bool waits = false;
        int fitness = 0;  // to be borrowed; 0 if it cannot be
        std::vector<uint64_t> interrupted;
    };

    void add_libc_places();
    void add_other_allocators();
    void add_earlier_trampolines();
    const Verdict& verdict_on(const StoppedThreads& threads, const ThreadContext& thread);
    // Judges all the threads, and forgets those that have ended.
    void survey(const StoppedThreads& threads);
    Verdict judge(uint32_t thread);
    int fitness_of(uint32_t thread, const TargetModules::Stack& stack) const;

    Target& target_;
    RangeMap<Place> places_;
    bool has_other_allocator_ = false;
    bool has_own_malloc_ = false;
    std::map<uint32_t, Verdict> verdicts_;
};

}  // namespace memreel::collector
