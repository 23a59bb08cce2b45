// Models of the lock-free protocols, for the model checker Relacy. It runs every interleaving of a model's
// threads, lets each load return the older values that the C++ memory model allows, and reports failed
// assertions and data races. An x86-64 processor could not show those faults, and nor can an emulator on one.
//
// A model has the memory orders of the code that it names. Each must pass, and must fail with any one of its
// Faults, which shows that the order is needed and that the model can tell.

#include <cstdio>
#include <initializer_list>

#include <relacy/relacy.hpp>

namespace {

using rl::mo_acquire;
using rl::mo_relaxed;
using rl::mo_release;
using rl::mo_seq_cst;

enum class Fault {
    kNone,
    kRelaxedTicket,
    kRelaxedHead,
    kHeadsBeforeTicket,
    kRelaxedTail,
    kRelaxedBufferCount,
    kTailOnlyReleases,
    kBellClearedByStore,
    kSleepersOnlyAcquire,
    kMarksAfterAnswer,
    kRelaxedActivity,
    kNoFenceInReader,
    kNoFenceInHook,
};

Fault fault = Fault::kNone;

rl::memory_order unless(Fault which, rl::memory_order order, rl::memory_order weaker = mo_relaxed) {
    return fault == which ? weaker : order;
}

struct Atomic : rl::atomic<int> {
    Atomic() { store(0, mo_relaxed, $); }
};

struct Plain : rl::var<int> {
    Plain() : rl::var<int>(0) {}
};

// A futex with one sleeper, whose thread ends when it falls asleep. The kernel compares and queues in one
// step.
class Futex {
public:
    void wait(const Atomic& word, int expected) {
        queue_.lock($);
        is_asleep_ = word.load(mo_relaxed, $) == expected;
        queue_.unlock($);
    }
    void wake() {
        queue_.lock($);
        is_asleep_ = false;
        queue_.unlock($);
    }
    bool is_asleep() const { return is_asleep_; }

private:
    rl::mutex queue_;
    bool is_asleep_ = false;
};

// ring::Control. A round that has an allocation also has the earlier free of its address, with a lower
// ticket.
struct Tickets : rl::test_suite<Tickets, 3> {
    enum Thread : unsigned { kFreer, kAllocator, kCollector };

    void publish(Thread ring) {
        record[ring]($) = ticket.fetch_add(1, unless(Fault::kRelaxedTicket, mo_release), $);
        head[ring].store(1, unless(Fault::kRelaxedHead, mo_release), $);
    }

    void run_round() {
        const bool saw_free_early =
            fault == Fault::kHeadsBeforeTicket && head[kFreer].load(mo_acquire, $) != 0;
        const int limit = ticket.load(mo_acquire, $);
        const bool has_free =
            fault == Fault::kHeadsBeforeTicket ? saw_free_early : head[kFreer].load(mo_acquire, $) != 0;
        if (head[kAllocator].load(mo_acquire, $) == 0) return;
        const int allocation = record[kAllocator]($);
        if (allocation < limit) RL_ASSERT(has_free && record[kFreer]($) < allocation);
    }

    void thread(unsigned index) {
        if (index == kFreer) {
            publish(kFreer);
            free_list.store(1, mo_release, $);
        } else if (index == kCollector) {
            run_round();
        } else if (free_list.load(mo_acquire, $) != 0) {
            publish(kAllocator);
        }
    }

    Atomic ticket;
    Atomic free_list;  // the real allocator's
    Atomic head[2];
    Plain record[2];
};

// ring::RingHeader, with buffers of one record. The writer reuses its buffer if there is room, and else
// grows.
struct Ring : rl::test_suite<Ring, 2> {
    static constexpr int kRecords = 3;

    void write() {
        int buffer = 0;
        for (int position = 0; position < kRecords; ++position) {
            if (tail.load(unless(Fault::kRelaxedTail, mo_seq_cst), $) < position) {
                first_position[++buffer]($) = position;
                last_buffer.store(buffer, unless(Fault::kRelaxedBufferCount, mo_release), $);
            }
            words[buffer]($) = position;
            head.store(position + 1, unless(Fault::kRelaxedHead, mo_release), $);
        }
    }

    void read() {
        int position = 0;
        for (int round = 0; round < 2; ++round) {
            const int end = head.load(mo_acquire, $);
            const int last = last_buffer.load(mo_acquire, $);
            for (; position < end; ++position) {
                int buffer = last;
                while (first_position[buffer]($) > position) --buffer;
                RL_ASSERT(words[buffer]($) == position);
            }
            tail.store(position, mo_seq_cst, $);
        }
    }

    void thread(unsigned index) { index == 0 ? write() : read(); }

    Atomic head;
    Atomic tail;
    Atomic last_buffer;
    Plain first_position[kRecords];
    Plain words[kRecords];
};

// RingWriter::wait_for_tail. The writer does not stay asleep once there is room.
struct FullRing : rl::test_suite<FullRing, 2> {
    void thread(unsigned index) {
        if (index == 0) {
            writer_waits.store(1, mo_seq_cst, $);
            if (tail.load(mo_seq_cst, $) == 0) futex.wait(writer_waits, 1);
            return;
        }
        tail.store(1, unless(Fault::kTailOnlyReleases, mo_seq_cst, mo_release), $);
        if (writer_waits.load(mo_seq_cst, $) == 0) return;
        writer_waits.store(0, mo_seq_cst, $);
        futex.wake();
    }
    void after() const { RL_ASSERT(!futex.is_asleep()); }

    Atomic tail;
    Atomic writer_waits;
    Futex futex;
};

// ring::Bell. A thread rings for each of two records, and the collector does not sleep while one is unread.
struct Bell : rl::test_suite<Bell, 2> {
    static constexpr int kRecords = 2;

    void publish_and_ring(int position) {
        head.store(position, mo_release, $);
        if (rung.exchange(1, mo_seq_cst, $) != 0) return;
        count.fetch_add(1, mo_seq_cst, $);
        if (sleepers.load(unless(Fault::kSleepersOnlyAcquire, mo_seq_cst, mo_acquire), $) != 0) futex.wake();
    }

    void collect() {
        const int heard = count.load(mo_seq_cst, $);
        if (rung.load(mo_seq_cst, $) != 0) {
            fault == Fault::kBellClearedByStore ? rung.store(0, mo_seq_cst, $)
                                                : void(rung.exchange(0, mo_seq_cst, $));
            read = head.load(mo_acquire, $);
        }
        sleepers.fetch_add(1, mo_seq_cst, $);
        // The kernel begins a wait with a fence.
        rl::atomic_thread_fence(mo_seq_cst, $);
        if (count.load(mo_seq_cst, $) == heard) futex.wait(count, heard);
    }

    void thread(unsigned index) {
        if (index == 0) return collect();
        for (int position = 1; position <= kRecords; ++position) publish_and_ring(position);
    }
    void after() const { RL_ASSERT(!futex.is_asleep() || read == kRecords); }

    Atomic head;
    Atomic rung;
    Atomic count;
    Atomic sleepers;
    Futex futex;
    int read = 0;
};

// ring::SpikeWatch. A thread does not stay asleep once the collector has raised the mark.
struct Spike : rl::test_suite<Spike, 2> {
    void thread(unsigned index) {
        if (index == 0) {
            has_sleepers.store(1, mo_seq_cst, $);
            const int seen = answers.load(mo_seq_cst, $);
            if (wait_at.load(mo_seq_cst, $) == 0) futex.wait(answers, seen);
            return;
        }
        if (fault != Fault::kMarksAfterAnswer) wait_at.store(1, mo_seq_cst, $);
        answers.fetch_add(1, mo_seq_cst, $);
        if (has_sleepers.exchange(0, mo_seq_cst, $) != 0) futex.wake();
        if (fault == Fault::kMarksAfterAnswer) wait_at.store(1, mo_seq_cst, $);
    }
    void after() const { RL_ASSERT(!futex.is_asleep()); }

    Atomic wait_at;
    Atomic answers;
    Atomic has_sleepers;
    Futex futex;
};

// ReentrancyGuard, for tasks that share their thread storage. They take turns with a Thread.
struct SharedThread : rl::test_suite<SharedThread, 2> {
    void thread(unsigned /*index*/) {
        int idle = 0;
        if (!activity.compare_exchange_strong(idle, 1, mo_seq_cst, $)) return;
        ring_position($) += 1;
        activity.store(0, unless(Fault::kRelaxedActivity, mo_release), $);
    }

    Atomic activity;
    Plain ring_position;
};

// python::Reading. Python's frames are not freed while another thread reads them.
struct Finalizing : rl::test_suite<Finalizing, 2> {
    void thread(unsigned index) {
        if (index == 0) {
            readers.fetch_add(1, mo_seq_cst, $);
            if (fault != Fault::kNoFenceInReader) rl::atomic_thread_fence(mo_seq_cst, $);
            if (finalizing.load(mo_relaxed, $) == 0) RL_ASSERT(are_freed($) == 0);
            readers.fetch_sub(1, mo_seq_cst, $);
            return;
        }
        finalizing.store(1, mo_relaxed, $);
        rl::atomic_thread_fence(mo_seq_cst, $);
        if (readers.load(mo_seq_cst, $) == 0) are_freed($) = 1;
    }

    Atomic readers;
    Atomic finalizing;
    Plain are_freed;
};

// before_installing_hook() and on_entering_hook(). A hook that is called knows the function beneath it.
struct NewHook : rl::test_suite<NewHook, 2> {
    void thread(unsigned index) {
        if (index == 0) {
            next($) = 1;
            rl::atomic_thread_fence(mo_release, $);
            slot.store(1, mo_relaxed, $);
        } else if (slot.load(mo_relaxed, $) != 0) {
            if (fault != Fault::kNoFenceInHook) rl::atomic_thread_fence(mo_acquire, $);
            RL_ASSERT(next($) == 1);
        }
    }

    Atomic slot;
    Plain next;
};

// Returns whether the model passes as it is, and fails with each of the faults.
template <class Model>
bool check(const char* name, std::initializer_list<Fault> faults) {
    const auto behaves = [name](Fault which) {
        fault = which;
        rl::ostringstream log;
        rl::test_params run;
        run.search_type = rl::sched_full;
        run.output_stream = run.progress_stream = &log;
        const bool passed = rl::simulate<Model>(run);
        std::printf("%s, fault %d: %s after %llu runs\n", name, static_cast<int>(which),
                    rl::test_result_str(run.test_result),
                    static_cast<unsigned long long>(run.stop_iteration));
        if (!passed && which == Fault::kNone) std::puts(log.str().c_str());
        return passed == (which == Fault::kNone);
    };
    bool all = behaves(Fault::kNone);
    for (const Fault which : faults) all &= behaves(which);
    return all;
}

}  // namespace

int main() {
    bool all =
        check<Tickets>("tickets", {Fault::kRelaxedTicket, Fault::kRelaxedHead, Fault::kHeadsBeforeTicket});
    all &= check<Ring>("ring", {Fault::kRelaxedHead, Fault::kRelaxedTail, Fault::kRelaxedBufferCount});
    all &= check<FullRing>("full ring", {Fault::kTailOnlyReleases});
    all &= check<Bell>("bell", {Fault::kBellClearedByStore, Fault::kSleepersOnlyAcquire});
    all &= check<Spike>("spike", {Fault::kMarksAfterAnswer});
    all &= check<SharedThread>("shared thread", {Fault::kRelaxedActivity});
    all &= check<Finalizing>("finalizing", {Fault::kNoFenceInReader});
    all &= check<NewHook>("new hook", {Fault::kNoFenceInHook});
    return all ? 0 : 1;
}
