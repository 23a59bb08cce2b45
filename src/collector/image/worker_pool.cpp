#include "collector/image/worker_pool.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <system_error>

namespace memreel::collector {
namespace {

constexpr std::chrono::seconds kSpareLifetime{1};
// A timer may be this late. Waking the listener for less would cost each short process several switches.
constexpr std::chrono::milliseconds kTimerSlack{4};

}  // namespace

// More than the processors, as a turn may wait for a disk or a network. Threads count against the limit on
// processes, which the program shares, so the pool takes only a small part of a low one.
size_t WorkerPool::default_threads() {
    rlimit processes{};
    getrlimit(RLIMIT_NPROC, &processes);
    return std::clamp<size_t>(processes.rlim_cur / 32, 2, std::thread::hardware_concurrency() + 4);
}

WorkerPool::~WorkerPool() {
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    spare_needed_.notify_all();
    doorbell_.ring_all();
    for (std::thread& thread : threads_) thread.join();
    for (std::thread& thread : ended_threads_) thread.join();
}

void WorkerPool::add(uint64_t id, std::shared_ptr<Task> task) {
    std::unique_lock lock(mutex_);
    if (threads_.empty()) start_thread();
    tasks_[id] = {std::move(task)};
    ready_.push_back(id);
    const bool needs_spare = !has_listener_ && in_turn_ != 0;
    const Sleeper sleeper = needs_spare ? find_spare(std::chrono::steady_clock::now()) : Sleeper::kNone;
    lock.unlock();
    wake_up(sleeper);
    doorbell_.ring();
}

void WorkerPool::wake(uint64_t id) {
    std::unique_lock lock(mutex_);
    const auto found = tasks_.find(id);
    if (found == tasks_.end()) return;
    Entry& entry = found->second;
    if (entry.state == State::kInTurn) entry.is_woken = true;
    if (entry.state != State::kWaiting) return;
    make_ready(id, entry);
    lock.unlock();
    doorbell_.ring();
}

size_t WorkerPool::size() const {
    const std::lock_guard lock(mutex_);
    return tasks_.size();
}

void WorkerPool::wait_until_empty() {
    std::unique_lock lock(mutex_);
    emptied_.wait(lock, [&] { return tasks_.empty(); });
}

void WorkerPool::start_thread() {
    for (std::thread& thread : std::exchange(ended_threads_, {})) thread.join();
    threads_.emplace_back([this] { work(); });
}

void WorkerPool::work() {
    std::unique_lock lock(mutex_);
    while (!closing_) {
        const uint32_t heard = doorbell_.listen();
        const Instant now = std::chrono::steady_clock::now();
        // Only when the queue has run out, so that one search serves many turns and no task is passed twice.
        if (ready_.empty()) find_ready(heard, now);
        if (!ready_.empty()) {
            run_turn(lock, now);
        } else if (!has_listener_) {
            listen(lock, heard, now);
        } else if (now < last_shortage_ + kSpareLifetime) {
            ++spares_;
            spare_needed_.wait_for(lock, kSpareLifetime);
            --spares_;
        } else {
            const auto self = std::ranges::find(threads_, std::this_thread::get_id(), &std::thread::get_id);
            ended_threads_.push_back(std::move(*self));
            threads_.erase(self);
            return;
        }
    }
}

void WorkerPool::find_ready(uint32_t heard, Instant now) {
    while (!timers_.empty() && timers_.begin()->first <= now) {
        const uint64_t id = timers_.begin()->second;
        make_ready(id, tasks_.at(id));
    }
    const bool sweeps = now >= next_sweep_ && needs_sweep(now);
    if (sweeps) next_sweep_ = now + kNewsPeriod;
    if (std::exchange(heard_, heard) == heard && !sweeps) return;
    for (auto& [id, entry] : tasks_) {
        if (entry.state == State::kWaiting && (entry.task->has_rung() || (sweeps && entry.task->has_news())))
            make_ready(id, entry);
    }
}

// A task whose turn is near finds its news by itself.
bool WorkerPool::needs_sweep(Instant now) const {
    return !timers_.empty() && timers_.rbegin()->first > now + kNewsPeriod;
}

void WorkerPool::make_ready(uint64_t id, Entry& entry) {
    timers_.erase({entry.due, id});
    entry.state = State::kReady;
    ready_.push_back(id);
}

void WorkerPool::run_turn(std::unique_lock<std::mutex>& lock, Instant now) {
    const uint64_t id = ready_.front();
    ready_.pop_front();
    Entry& entry = tasks_.at(id);
    entry.state = State::kInTurn;
    ++in_turn_;
    const bool needs_spare = !ready_.empty() || (!has_listener_ && tasks_.size() > in_turn_);
    const Sleeper sleeper = needs_spare ? find_spare(now) : Sleeper::kNone;

    lock.unlock();
    wake_up(sleeper);
    const std::optional<Instant> due = entry.task->take_turn();
    if (!due) entry.task.reset();
    lock.lock();

    --in_turn_;
    if (!due) {
        tasks_.erase(id);
        if (tasks_.empty()) emptied_.notify_all();
        return;
    }
    entry.state = State::kWaiting;
    // No search saw a ring that came during the turn. The task goes to the back of the queue, by its timer.
    const bool is_wanted = std::exchange(entry.is_woken, false) || entry.task->has_rung();
    entry.due = is_wanted ? now : *due;
    timers_.emplace(entry.due, id);
    // The listener chose how long to sleep before this task had a timer.
    if (!has_listener_ || std::min(entry.due, now + kNewsPeriod) + kTimerSlack >= listening_until_) return;
    lock.unlock();
    wake_up(Sleeper::kListener);
    lock.lock();
}

void WorkerPool::wake_up(Sleeper sleeper) {
    if (sleeper == Sleeper::kSpare) spare_needed_.notify_one();
    if (sleeper == Sleeper::kListener) doorbell_.ring();
}

WorkerPool::Sleeper WorkerPool::find_spare(Instant now) {
    if (spares_ <= 1) last_shortage_ = now;
    if (spares_ != 0) return Sleeper::kSpare;
    // A thread that is in no turn will look at the queue: it is the listener, or has only just started.
    if (threads_.size() > in_turn_) return has_listener_ ? Sleeper::kListener : Sleeper::kNone;
    try {
        if (threads_.size() < max_threads_) start_thread();
    } catch (const std::system_error&) {
        // At the limit on processes, the threads so far do the work.
    }
    return Sleeper::kNone;
}

void WorkerPool::listen(std::unique_lock<std::mutex>& lock, uint32_t heard, Instant now) {
    Instant until = now + std::chrono::minutes(1);
    if (!timers_.empty()) until = std::min(until, timers_.begin()->first);
    if (needs_sweep(now)) until = std::min(until, next_sweep_);
    has_listener_ = true;
    listening_until_ = until;
    lock.unlock();
    doorbell_.sleep(heard,
                    static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(until - now).count()));
    lock.lock();
    has_listener_ = false;
}

}  // namespace memreel::collector
