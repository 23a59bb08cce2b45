#pragma once

#include <map>
#include <optional>

#include "collector/attach/target.hpp"
#include "collector/snapshot/threads/stopped_threads.hpp"

namespace memreel::collector {

// Brings the stopped threads of a process to where an attach can do no harm, and finds one to borrow.
//
// No thread may be inside the allocator, the loader or fork. It would hold a lock that loading the recorder
// needs, or leave the heap half changed for whoever lists its blocks. A child that was forked in the middle
// of the load would have a broken loader. Threads are judged by their whole stacks, as a signal handler or a
// library's constructor can be anywhere.
class SafePoints {
public:
    // It takes its time, so make it before the threads are stopped.
    explicit SafePoints(Target& target);

    // Lets threads run a little until all are at safe points. False if that takes too long. A thread that is
    // on its errand counts as safe. Without one, some thread must also be fit to be borrowed.
    bool reach(StoppedThreads& threads, std::optional<uint32_t> borrowed = std::nullopt);

    // After a success: the thread that is least likely to hold a lock of the program.
    uint32_t best_to_borrow() const;
    // After a failure: what stood in the way, as in "thread 7 stays inside the dynamic loader".
    std::string obstacle() const;
    // Whether a library other than libc defines malloc, and whether the executable does.
    bool has_other_allocator() const { return has_other_allocator_; }
    bool has_own_malloc() const { return has_own_malloc_; }
    // Where threads go on when their signal handlers return.
    std::vector<uint64_t> interrupted_addresses() const;

private:
    struct Hazard {
        const char* name;
        // An allocator's own threads wait in it for ever.
        bool is_harmless_while_waiting;
    };
    struct Verdict {
        // It holds while these two stay the same.
        std::vector<uint64_t> registers;
        bool has_signal = false;

        const char* hazard = nullptr;
        int fitness = 0;  // to be borrowed; 0 if it cannot be
        std::vector<uint64_t> interrupted;
    };

    void add_libc_hazards();
    void add_other_allocators();
    Verdict judge(uint32_t thread, bool has_signal);
    int fitness_of(uint32_t thread, const TargetModules::Stack& stack) const;

    Target& target_;
    RangeMap<Hazard> hazards_;
    bool has_other_allocator_ = false;
    bool has_own_malloc_ = false;
    std::map<uint32_t, Verdict> verdicts_;
};

}  // namespace memreel::collector
