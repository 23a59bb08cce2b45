// When residency is scanned, and what is kept of the readings between scans.

#include <gmock/gmock.h>

#include <random>

#include "collector/residency/level_log.hpp"
#include "collector/residency/scan_schedule.hpp"
#include "recorder/session/peak_detector.hpp"
#include "support/test_rings.hpp"

namespace memreel {
namespace {

using testing::ElementsAre;

constexpr uint64_t kMiB = 1 << 20;

Ticks cost_of_scan(uint64_t resident_bytes) { return 150 + resident_bytes / kMiB * 4; }

TEST(ScanSchedule, StaysUnderTwoPercentOfAnyRun) {
    for (uint64_t seed = 0; seed < 50; ++seed) {
        std::mt19937_64 random(seed);
        collector::ScanSchedule schedule;
        collector::ScanSchedule::State state;
        const uint64_t stride = kMiB << seed % 4;
        Ticks spent = 0;
        for (int poll = 0; poll < 3000; ++poll) {
            state.now += Ticks{1000} * collector::ScanSchedule::poll_milliseconds(state.now);
            state.step += random() % 2;
            state.marks += random() % 8 == 0 ? 1 : 0;
            const bool falls = random() % 100 == 0;
            if (!falls) state.live_bytes = state.resident_bytes += random() % stride;
            if (schedule.due(state) || (falls && schedule.wants_peak(state))) {
                schedule.taken(state, cost_of_scan(state.resident_bytes));
                spent += cost_of_scan(state.resident_bytes);
            }
            if (falls) state.live_bytes = state.resident_bytes /= 2;
            ASSERT_LE(spent * 50, state.now) << "seed " << seed;
        }
        EXPECT_GT(spent, 0U);
    }
}

TEST(ScanSchedule, GivesASampledRecordingAFifthExceptForMarks) {
    collector::ScanSchedule schedule(true);
    collector::ScanSchedule::State state;
    Ticks spent = 0;
    for (; state.now < 10'000'000; state.now += 20'000) {
        state.resident_bytes += kMiB;
        if (!schedule.due(state)) continue;
        schedule.taken(state, cost_of_scan(state.resident_bytes));
        spent += cost_of_scan(state.resident_bytes);
        ASSERT_LE(spent * 250, state.now);
    }
    EXPECT_GT(spent * 500, state.now);
    schedule.taken(state, cost_of_scan(state.resident_bytes));
    EXPECT_FALSE(schedule.due(state));
    ++state.marks;
    EXPECT_TRUE(schedule.due(state));
}

TEST(ScanSchedule, GrowthLeavesEnoughForTheEndOfThePeak) {
    collector::ScanSchedule schedule;
    collector::ScanSchedule::State state{.now = 20'000};
    uint64_t scanned = 0;
    for (; state.now < 1'000'000; state.now += 4000) {
        state.resident_bytes += kMiB;
        if (schedule.due(state)) schedule.taken(state, cost_of_scan(scanned = state.resident_bytes));
        const bool nearly_scanned = state.resident_bytes <= scanned + scanned / 32 + kMiB / 4;
        EXPECT_TRUE(nearly_scanned || schedule.wants_peak(state)) << state.now;
    }
    EXPECT_GT(scanned, state.resident_bytes / 2);
}

TEST(ScanSchedule, NeverPausesALargeProcess) {
    const collector::ScanSchedule::State state{.now = 600'000'000, .resident_bytes = 20'000 * kMiB};
    EXPECT_TRUE(collector::ScanSchedule().due(state));
    EXPECT_FALSE(collector::ScanSchedule().wants_peak(state));
}

TEST(LevelLog, KeepsOnlyTheEndsOfAPlateau) {
    collector::LevelLog log;
    for (Ticks time = 1; time <= 100; ++time) log.add({time, 10 * kMiB + time % 2 * kMinPageSize});
    log.add({101, 50 * kMiB});
    EXPECT_EQ(log.waiting_since(), 1U);
    EXPECT_THAT(log.take(), ElementsAre(ResidentLevel{1, 10 * kMiB + kMinPageSize},
                                        ResidentLevel{100, 10 * kMiB}, ResidentLevel{101, 50 * kMiB}));
    EXPECT_EQ(log.waiting_since(), std::nullopt);
}

TEST(LevelLog, LeavesOutTheRecordersShare) {
    collector::LevelLog log;
    log.add({50, 10 * kMiB});
    log.scanned({.time = 100, .resident_bytes = 20 * kMiB, .recorder_bytes = 4 * kMiB});
    log.add({150, 30 * kMiB});
    EXPECT_THAT(log.take(), ElementsAre(ResidentLevel{50, 8 * kMiB}, ResidentLevel{150, 26 * kMiB}));
}

// No collector answers here, so a thread that asks gives up, and turns the watch off.
class PeakDetectorTest : public testing::Test {
protected:
    PeakDetectorTest() { meter.open(rings.channel, large); }

    bool has_asked() { return memory.has_rung(); }

    test::TestRings rings;
    collector::SharedRings& memory = rings.shared;
    recorder::LargeBlocks large{};
    recorder::PeakDetector meter{};
};

TEST_F(PeakDetectorTest, AsksBeforeALargeBlockGoes) {
    meter.allocated(0x7f0000000010, 8 * kMiB);
    memory.watch_for_peak(kMiB, 64);
    meter.before_freeing(0x5000);
    EXPECT_FALSE(has_asked());
    meter.before_freeing(0x7f0000000010);
    EXPECT_TRUE(has_asked());
    EXPECT_EQ(memory.control().peak.limit, ring::PeakWatch::kOff);
}

TEST_F(PeakDetectorTest, TellsChurnFromATeardown) {
    memory.watch_for_peak(kMiB, 1024);
    for (int i = 0; i < 100'000; ++i) {
        meter.allocated(0x5000, 24);
        meter.before_freeing(0x5000);
    }
    for (int i = 0; i < 1000; ++i) meter.before_freeing(0x5000);
    EXPECT_FALSE(has_asked());
    for (int i = 0; i < 24; ++i) meter.before_freeing(0x5000);
    EXPECT_TRUE(has_asked());
}

TEST_F(PeakDetectorTest, NeverWaitsUnlessWatched) {
    meter.before_losing(1000 * kMiB);
    EXPECT_FALSE(has_asked());
}

}  // namespace
}  // namespace memreel
