#include "collector/image/worker_pool.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <latch>

#include "collector/image/turn_schedule.hpp"

namespace memreel {
namespace {

using collector::WorkerPool;

// It has no timer, so every turn after the first needs a cause.
struct ScriptedTask : WorkerPool::Task {
    explicit ScriptedTask(std::function<bool()> is_done) : turn(std::move(is_done)) {}

    std::optional<WorkerPool::Instant> take_turn() override {
        rung = news = false;
        EXPECT_FALSE(in_turn.exchange(true));
        const bool done = turn();
        in_turn = false;
        return done ? std::nullopt : std::optional(WorkerPool::Instant::max());
    }
    bool has_rung() const override { return rung; }
    bool has_news() const override { return news; }

    std::function<bool()> turn;
    std::atomic<bool> rung = false;
    std::atomic<bool> news = false;
    std::atomic<bool> in_turn = false;
};

TEST(WorkerPool, LosesNoWakeUp) {
    constexpr int kTasks = 20;
    constexpr int kPasses = 2000;
    const collector::Doorbell doorbell;
    WorkerPool pool(doorbell, 3);
    // A token goes round, passed on by wake() or by a ring. If one were lost, the test would hang.
    std::atomic<int> token = 0;
    std::vector<std::shared_ptr<ScriptedTask>> tasks;
    tasks.reserve(kTasks);
    for (int id = 0; id < kTasks; ++id) {
        tasks.push_back(std::make_shared<ScriptedTask>([&, id] {
            const int pass = token;
            if (pass % kTasks != id) return false;
            const int next = ++token % kTasks;
            if (pass % 3 == 0) {
                pool.wake(next);
            } else {
                tasks[next]->rung = true;
                doorbell.ring();
            }
            return pass >= kPasses - kTasks;
        }));
    }
    for (int id = 0; id < kTasks; ++id) pool.add(id, tasks[id]);
    pool.wait_until_empty();
    EXPECT_EQ(token, kPasses);
}

TEST(WorkerPool, ALongTurnHoldsNobodyUp) {
    const collector::Doorbell doorbell;
    WorkerPool pool(doorbell, 3);
    std::latch all_in_turn(3);
    for (int id = 0; id < 3; ++id)
        pool.add(id, std::make_shared<ScriptedTask>([&] { return all_in_turn.arrive_and_wait(), true; }));
    pool.wait_until_empty();
    EXPECT_EQ(pool.size(), 0U);
}

TEST(WorkerPool, FindsNewsThatCameWithoutARing) {
    const collector::Doorbell doorbell;
    WorkerPool pool(doorbell, 1);
    std::latch first_turn(1);
    int turns = 0;
    const auto task = std::make_shared<ScriptedTask>([&] {
        if (turns == 0) first_turn.count_down();
        return ++turns == 2;
    });
    pool.add(1, task);
    first_turn.wait();
    task->news = true;
    pool.wait_until_empty();
    EXPECT_EQ(turns, 2);
}

TEST(TurnSchedule, FlushesAtALullOrOnceASecond) {
    collector::TurnSchedule schedule;
    for (Ticks now = 100'000; now <= 1'000'000; now += 100'000) schedule.observe(now, now, 0);
    EXPECT_FALSE(schedule.flush_is_due(100'000));
    schedule.observe(1'200'000, 1'000'000, 0);
    EXPECT_TRUE(schedule.flush_is_due(100'000));
    EXPECT_FALSE(schedule.flush_is_due(900'000));
    schedule.observe(1'300'000, 1'000'000, 0);
    EXPECT_TRUE(schedule.flush_is_due(900'000));
}

TEST(TurnSchedule, AnyNumberOfDormantImagesTakeFewTurns) {
    collector::TurnSchedule schedule;
    schedule.observe(1000, 5, 4096);
    schedule.observe(2'000'000, 5, 4096);
    ASSERT_TRUE(schedule.is_dormant());
    for (const size_t images : {1, 30, 3000})
        EXPECT_LE(images * 1'000'000 / schedule.wait(false, images), 250U);
    schedule.observe(2'100'000, 5, 8192);
    EXPECT_FALSE(schedule.is_dormant());
    EXPECT_LE(schedule.wait(false, 3000), 50'000U);
}

}  // namespace
}  // namespace memreel
