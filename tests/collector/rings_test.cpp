// Both ends of the rings in one process, where ThreadSanitizer can watch them.

#include <gtest/gtest.h>

#include <thread>

#include "collector/rings/ring_merger.hpp"
#include "collector/rings/shared_rings.hpp"
#include "recorder/session/session.hpp"

// All that a RingWriter needs of the rest of the recorder.
namespace memreel::recorder {
constinit Session session;
void Session::stop() { ADD_FAILURE() << "a writer gave up on a collector that listens"; }
}  // namespace memreel::recorder

namespace memreel {
namespace {

TEST(Rings, KeepTheOrderOfThreadsThroughWrapsAndStalls) {
    constexpr uint64_t kTurns = 200'000;
    constexpr size_t kWriters = 4;
    collector::SharedRings memory(1, {});
    collector::RingMerger merger;
    std::mutex mutex;
    uint64_t next_turn = 0;
    std::vector<std::jthread> writers;
    for (size_t index = 0; index < kWriters; ++index) {
        ring::RingHeader& header = memory.map_ring();
        merger.add_ring(header, ring::kSmallRingBytes);
        writers.emplace_back([&, header = &header] {
            recorder::RingWriter writer{};
            writer.open(memory.control(), *header, ring::kSmallRingBytes);
            for (uint64_t own = 0; own < kTurns / kWriters; ++own) {
                // This one races with the other threads; the next is ordered by the mutex.
                writer.write_with_text(ring::Kind::kMark, 0, {own}, {std::string(own % 100, 'x')});
                const std::lock_guard lock(mutex);
                writer.write(ring::Kind::kFree, 0, next_turn++);
            }
        });
    }

    uint64_t turns = 0;
    uint64_t wrong = 0;
    std::array<uint64_t, kWriters> marks{};
    while (turns < kTurns) {
        memory.silence_doorbell();
        merger.start_round(memory.control().ticket.load(std::memory_order_acquire));
        for (auto batch = merger.next_batch(); !batch.empty(); batch = merger.next_batch()) {
            for (const collector::RecordView& record : batch) {
                const bool is_mark = record.kind == ring::Kind::kMark;
                wrong += record[0] != (is_mark ? marks[record.ring]++ : turns++) ? 1 : 0;
                wrong += is_mark && record.text(1) != std::string(record[0] % 100, 'x') ? 1 : 0;
            }
        }
        memory.sleep(1);
    }
    EXPECT_EQ(wrong, 0);
    for (const uint64_t count : marks) EXPECT_EQ(count, kTurns / kWriters);
}

}  // namespace
}  // namespace memreel
