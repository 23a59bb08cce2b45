// Both ends of the rings in one process, where ThreadSanitizer can watch them.

#include <gmock/gmock.h>
#include <sys/socket.h>
#include <unistd.h>

#include <mutex>
#include <random>
#include <set>
#include <thread>

#include "base/error.hpp"
#include "recorder/session/sampled_blocks.hpp"
#include "support/test_rings.hpp"

namespace memreel {
namespace {

using ring::Kind;
using test::TestRings;
using testing::ElementsAre;
using testing::HasSubstr;

// The first field of each record of one round.
std::vector<uint64_t> read_round(TestRings& rings, collector::RingMerger& merger) {
    std::vector<uint64_t> fields;
    rings.start_round(merger);
    for (auto batch = merger.next_batch(); !batch.empty(); batch = merger.next_batch()) {
        for (const collector::RecordView& record : batch) fields.push_back(record[0]);
    }
    return fields;
}

size_t buffer_bytes(const recorder::RingWriter& writer) {
    return writer.header().buffers[writer.header().buffer_count - 1].bytes;
}

// The smaller file leaves the rings no room to grow, so that their writers stall all the time.
class RingsOfSize : public testing::TestWithParam<size_t> {};
INSTANTIATE_TEST_SUITE_P(Rings, RingsOfSize, testing::Values(256 << 10, 32 << 20));

TEST_P(RingsOfSize, KeepTheOrderOfThreadsThroughGrowthWrapsAndStalls) {
    constexpr uint64_t kTurns = 200'000;
    constexpr size_t kWriters = 4;
    TestRings rings(GetParam());
    collector::RingMerger merger;
    std::mutex mutex;
    uint64_t next_turn = 0;
    std::vector<std::jthread> writers;
    std::array<recorder::RingWriter*, kWriters> ends{};
    for (recorder::RingWriter*& end : ends) end = &rings.add_ring();
    for (recorder::RingWriter* writer : ends) {
        writers.emplace_back([&, writer] {
            for (uint64_t own = 0; own < kTurns / kWriters; ++own) {
                // This one races with the other threads; the next is ordered by the mutex.
                writer->write_with_text(Kind::kMark, 0, {own}, {std::string(own % 100, 'x')});
                const std::lock_guard lock(mutex);
                writer->write(Kind::kFree, 0, next_turn++);
            }
        });
    }

    uint64_t turns = 0;
    uint64_t wrong = 0;
    std::array<uint64_t, kWriters> marks{};
    while (turns < kTurns) {
        const uint32_t heard = rings.doorbell.listen();
        rings.shared.silence_doorbell();
        rings.start_round(merger);
        for (auto batch = merger.next_batch(); !batch.empty(); batch = merger.next_batch()) {
            for (const collector::RecordView& record : batch) {
                const bool is_mark = record.kind == Kind::kMark;
                wrong += record[0] != (is_mark ? marks[record.ring]++ : turns++) ? 1 : 0;
                wrong += is_mark && record.text(1) != std::string(record[0] % 100, 'x') ? 1 : 0;
            }
        }
        rings.doorbell.sleep(heard, 1);
    }
    EXPECT_EQ(wrong, 0);
    for (const uint64_t count : marks) EXPECT_EQ(count, kTurns / kWriters);
}

TEST(Rings, OfAQuietThreadStaySmallAndRingNoBell) {
    TestRings rings;
    collector::RingMerger merger;
    recorder::RingWriter& writer = rings.add_ring();
    for (uint64_t i = 0; i < 10'000; ++i) {
        writer.write(Kind::kFree, 0, i);
        ASSERT_THAT(read_round(rings, merger), ElementsAre(i));
    }
    EXPECT_EQ(buffer_bytes(writer), ring::RingHeader::kBufferBytes.front());
    EXPECT_FALSE(rings.shared.has_rung());
}

TEST(Rings, GrowWithoutWaitingAndAreReadAcrossTheirBuffers) {
    TestRings rings;
    collector::RingMerger merger;
    recorder::RingWriter& writer = rings.add_ring();
    std::vector<uint64_t> written;
    for (uint64_t i = 0; i < 50'000; ++i) writer.write(Kind::kFree, 0, written.emplace_back(i));
    EXPECT_EQ(buffer_bytes(writer), ring::RingHeader::kBufferBytes.back());
    EXPECT_TRUE(rings.shared.has_rung());
    EXPECT_EQ(read_round(rings, merger), written);
}

TEST(Rings, GrowForALargeRecordWhichIsFoundAhead) {
    TestRings rings;
    collector::RingMerger merger;
    recorder::RingWriter& writer = rings.add_ring();
    writer.write(Kind::kReallocIntent, 0, 1);
    rings.start_round(merger);
    const collector::RecordView intent = merger.next_batch().front();
    constexpr size_t kFields = ring::kMaxRecordWords - ring::kHeaderWords;
    std::fill_n(writer.reserve(kFields), kFields, 7);
    writer.publish(Kind::kRealloc, 0, kFields);
    const std::optional<collector::RecordView> found = merger.find_after(intent, Kind::kRealloc);
    ASSERT_TRUE(found);
    EXPECT_EQ((*found)[kFields - 1], 7);
}

TEST(Rings, SayThatARecordFoundNoMemory) {
    TestRings rings(256 << 10);
    collector::RingMerger merger;
    recorder::RingWriter& writer = rings.add_ring();
    writer.write(Kind::kFree, 0, 1);
    std::fill_n(writer.reserve(16'000), 16'000, 2);
    writer.publish(Kind::kStack, 0, 16'000);
    EXPECT_THAT(read_round(rings, merger), ElementsAre(1));
    EXPECT_THAT(rings.shared.caveats(), ElementsAre(HasSubstr("no more memory")));
}

TEST(Rings, EndWhereTheRecorderLeft) {
    TestRings rings;
    collector::RingMerger merger;
    recorder::RingWriter& writer = rings.add_ring();
    writer.write(Kind::kFree, 0, 1);
    EXPECT_FALSE(rings.shared.has_left());
    rings.channel.close(ring::Departure::kAsked);
    writer.write(Kind::kFree, 0, 2);
    EXPECT_TRUE(rings.shared.has_left());
    EXPECT_THAT(read_round(rings, merger), ElementsAre(1));
}

TEST(Rings, NeverBlockOnACollectorThatHasStopped) {
    TestRings rings;
    recorder::RingWriter& writer = rings.add_ring();
    rings.shared.control().stopped = true;
    for (uint64_t i = 0; i < 1'000'000; ++i) writer.write(Kind::kFree, 0, i);
    EXPECT_FALSE(rings.channel.is_open());
    EXPECT_FALSE(rings.shared.has_left());
}

TEST(Rings, RefuseADamagedLayout) {
    const std::function<void(TestRings&, ring::RingHeader&)> kinds_of_damage[] = {
        [](TestRings&, ring::RingHeader& header) { header.buffer_count = 100; },
        [](TestRings&, ring::RingHeader& header) { header.buffers[0].offset = uint64_t{1} << 60; },
        [](TestRings&, ring::RingHeader& header) { header.buffers[0].bytes = uint64_t{1} << 63; },
        [](TestRings&, ring::RingHeader& header) { header.buffers[0].bytes = 5000; },
        [](TestRings&, ring::RingHeader& header) { header.head = uint64_t{1} << 40; },
        [](TestRings& rings, ring::RingHeader& header) {
            header.next_ring = rings.shared.control().first_ring;
            rings.shared.control().rings = UINT32_MAX;
        }};
    for (const auto& damage : kinds_of_damage) {
        TestRings rings;
        collector::RingMerger merger;
        damage(rings, rings.add_ring().header());
        EXPECT_THROW(read_round(rings, merger), Error);
    }
}

TEST(Rings, RefuseTwoRecordsWithOneTicket) {
    TestRings rings;
    collector::RingMerger merger;
    recorder::RingWriter& first = rings.add_ring();
    recorder::RingWriter& second = rings.add_ring();
    first.write(Kind::kFree, 0, 1);
    ring::Word* record = second.reserve(1) - ring::kHeaderWords;
    second.write(Kind::kFree, 0, 2);
    first.write(Kind::kFree, 0, 3);
    record[0] -= ring::kTicketStep;
    rings.start_round(merger);
    EXPECT_THROW(merger.next_batch(), Error);
}

TEST(Handshake, RefusesARecorderOfAnotherVersionAndSaysSo) {
    for (const uint64_t version : {ring::kVersion - 1, ring::kVersion, ring::kVersion + 1}) {
        TestRings rings;
        std::array<int, 2> ends{};
        ASSERT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
        const Descriptor recorders(ends[0]);
        rings.shared.hand_over(Descriptor(ends[1]).get(), version);
        char byte = 0;
        const bool answered = read(recorders.get(), &byte, 1) == 1;
        EXPECT_EQ(answered, version == ring::kVersion);
        EXPECT_EQ(rings.shared.has_left(), !answered);
        if (!answered) {
            EXPECT_THAT(rings.shared.caveats(), ElementsAre(HasSubstr("another version")));
        }
    }
}

TEST(Doorbell, WakesOneSleeperForAnyImage) {
    const collector::Doorbell doorbell;
    const collector::SharedRings first(doorbell, 1, {});
    const collector::SharedRings second(doorbell, 2, {});
    recorder::Channel channel{};
    channel.open({reinterpret_cast<std::byte*>(&second.control()), ring::page_bytes()}, doorbell.bell(),
                 [] {});
    const uint32_t heard = doorbell.listen();
    const std::jthread program([&] {
        while (doorbell.bell().sleepers == 0) std::this_thread::yield();
        channel.ring_doorbell();
    });
    doorbell.sleep(heard, INT32_MAX);
    EXPECT_FALSE(first.has_rung());
    EXPECT_TRUE(second.has_rung());
}

TEST(Doorbell, ShowsTheDeathOfItsThread) {
    // Never destroyed, as in a collector that is killed.
    static const collector::Doorbell* doorbell = nullptr;
    std::thread([] {
        doorbell = new collector::Doorbell;
        EXPECT_TRUE(doorbell->bell().collector_lives());
    }).join();
    EXPECT_FALSE(doorbell->bell().collector_lives());
}

TEST(SampledBlocks, AgreeWithASetInEachOfSeveralThreads) {
    std::array<ring::Area, ring::kMaxAreas> areas{};
    recorder::Arena memory{};
    memory.open_private(areas);
    const auto blocks = std::make_unique<recorder::SampledBlocks>();
    std::vector<std::jthread> threads;
    for (uint64_t seed = 1; seed <= 4; ++seed) {
        threads.emplace_back([&, seed] {
            std::mt19937_64 random(seed);
            std::set<uint64_t> expected;
            for (int step = 0; step < 100'000; ++step) {
                const uint64_t key = (random() % 30'000 * 4 + seed) * 16;
                if (random() % 3 != 0) {
                    ASSERT_TRUE(blocks->add(key, memory));
                    expected.insert(key);
                    ASSERT_TRUE(blocks->may_contain(key));
                } else {
                    ASSERT_EQ(blocks->remove(key), expected.erase(key) == 1);
                }
            }
            for (const uint64_t key : expected) ASSERT_TRUE(blocks->remove(key));
        });
    }
    threads.clear();
    for (uint64_t key = 16; key < 16 * 120'000; key += 16) ASSERT_FALSE(blocks->may_contain(key));
    memory.unmap_all();
}

}  // namespace
}  // namespace memreel
