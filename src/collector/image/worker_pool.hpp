#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "collector/rings/doorbell.hpp"

namespace memreel::collector {

// A few threads that give all the images of a recording their turns, so that a quiet image costs no thread.
//
//   waiting --- its time has come, it rang, it has news, or wake() ---> ready ---> in a turn ---> waiting
//
// A task is in one turn at a time, but its turns may be on different threads. One idle thread, the listener,
// sleeps on the doorbell, and the others are spares. A thread that begins a turn while other tasks are left
// unattended calls up a spare or starts one, so a long turn delays nobody. Spares end when not needed.
class WorkerPool {
public:
    using Instant = std::chrono::steady_clock::time_point;

    class Task {
    public:
        virtual ~Task() = default;
        // Returns the time of the next turn, or nothing if the task is done. It must not throw.
        virtual std::optional<Instant> take_turn() = 0;
        // These two are asked of all tasks, between their turns, so each should be about one load.
        virtual bool has_rung() const = 0;
        // Work that came without a ring. It is noticed within kNewsPeriod.
        virtual bool has_news() const = 0;
    };

    static constexpr std::chrono::milliseconds kNewsPeriod{50};

    explicit WorkerPool(const Doorbell& doorbell, size_t max_threads = default_threads())
        : doorbell_(doorbell), max_threads_(max_threads) {}
    WorkerPool(const WorkerPool&) = delete;
    WorkerPool& operator=(const WorkerPool&) = delete;
    ~WorkerPool();

    // Its first turn comes at once. Throws if the pool has no thread and can start none.
    void add(uint64_t id, std::shared_ptr<Task> task);
    // Gives the task a turn that begins after this call, unless it is done.
    void wake(uint64_t id);
    // The tasks that are not done.
    size_t size() const;
    void wait_until_empty();

private:
    enum class State : uint8_t { kWaiting, kReady, kInTurn };
    enum class Sleeper : uint8_t { kNone, kSpare, kListener };
    struct Entry {
        std::shared_ptr<Task> task;
        State state = State::kReady;
        Instant due;
        bool is_woken = false;  // during its turn
    };

    static size_t default_threads();

    void start_thread();
    void work();
    void find_ready(uint32_t heard, Instant now);
    void make_ready(uint64_t id, Entry& entry);
    void run_turn(std::unique_lock<std::mutex>& lock, Instant now);
    // Starts a thread, or says which one to wake.
    Sleeper find_spare(Instant now);
    // Without the lock, or the woken thread would only block on it.
    void wake_up(Sleeper sleeper);
    void listen(std::unique_lock<std::mutex>& lock, uint32_t heard, Instant now);
    bool needs_sweep(Instant now) const;

    const Doorbell& doorbell_;
    size_t max_threads_;

    mutable std::mutex mutex_;
    std::map<uint64_t, Entry> tasks_;
    std::set<std::pair<Instant, uint64_t>> timers_;  // of the waiting tasks
    std::deque<uint64_t> ready_;
    std::optional<uint32_t> heard_;  // the doorbell's count when the tasks were last asked whether they rang
    Instant next_sweep_;             // for news
    size_t in_turn_ = 0;

    std::vector<std::thread> threads_;
    std::vector<std::thread> ended_threads_;
    bool has_listener_ = false;
    Instant listening_until_;
    size_t spares_ = 0;
    Instant last_shortage_;  // when the last spare was called up
    bool closing_ = false;
    std::condition_variable spare_needed_;
    std::condition_variable emptied_;
};

}  // namespace memreel::collector
