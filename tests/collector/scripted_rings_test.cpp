// The collector, fed by rings that the test writes in an order of its choice.

#include <gmock/gmock.h>
#include <unistd.h>

#include "collector/image/image_recording.hpp"
#include "store/verify.hpp"
#include "support/test_rings.hpp"
#include "support/trace_builder.hpp"

namespace memreel {
namespace {

using ring::Kind;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

constexpr uint64_t kA = 0x1000;
constexpr uint64_t kB = 0x2000;
constexpr uint64_t kC = 0x3000;

struct NoDestination : collector::Destination {
    Output open(const Process&) override { throw Error("the test has its own trace"); }
};

class ScriptedRings : public testing::Test {
protected:
    recorder::RingWriter& thread(uint32_t id) {
        recorder::RingWriter& writer = rings.add_ring();
        writer.write_with_text(Kind::kThreadStart, 0, {id, 0}, {"thread"});
        return writer;
    }

    std::unique_ptr<store::Trace> finish(Ending ending = {.kind = EndKind::kExit}) {
        recording.end(ending);
        builder.Ingest::finish();
        auto trace = std::make_unique<store::Trace>(builder.path());
        EXPECT_TRUE(store::verify(store::open_storage(builder.path())).sound());
        EXPECT_EQ(trace->count_notes({NoteKind::kAnomaly}), 0U);
        return trace;
    }

    // Each as "THREAD KIND ADDRESS SIZE".
    std::vector<std::string> block_rows() {
        constexpr std::array kKinds = {"allocate", "reallocate", "move", "remain", "free", "release"};
        std::vector<std::string> rows;
        for (const Row& row : test::all_rows(*finish())) {
            if (row.kind == RowKind::kNote) continue;
            rows.push_back(fmt::format("{} {} {:x} {}", index_of(row.thread), kKinds.at(index_of(row.kind)),
                                       row.block.address, row.block.size));
        }
        return rows;
    }

    collector::RecordOptions options{.warn = [](const std::string&) {}};
    NoDestination destination;
    collector::RecordingContext context{options, destination, "/recorder"};
    test::TestRings rings;
    collector::Clock clock{false, std::chrono::steady_clock::now()};
    test::TraceBuilder builder{store::StoreTuning{}};
    // No process has this pid, so every scan fails, as it does once the program is dead.
    Process process{.pid = INT32_MAX};
    collector::Lineage lineage{context.pool, 1, nullptr, false};
    collector::ImageRecording recording{context, rings.shared, clock,
                                        builder, process,      {{}, collector::PageScanner(process.pid)},
                                        {},      lineage};
};

TEST_F(ScriptedRings, AReallocThatLostARaceIsAppliedAheadOfItsTurn) {
    recorder::RingWriter& one = thread(1);
    recorder::RingWriter& two = thread(2);
    one.write(Kind::kMalloc, 0, kA, 10);
    one.write(Kind::kReallocIntent, 0, kA);
    two.write(Kind::kMalloc, 0, kA, 20);
    one.write(Kind::kRealloc, 0, kA, kB, 30);
    one.write(Kind::kFree, 0, kB);
    EXPECT_THAT(block_rows(), ElementsAre("1 allocate 1000 10", "1 release 1000 10", "1 reallocate 2000 30",
                                          "2 allocate 1000 20", "1 free 2000 30"));
}

TEST_F(ScriptedRings, AChainOfRacingReallocsIsAppliedFromItsEnd) {
    recorder::RingWriter& one = thread(1);
    recorder::RingWriter& two = thread(2);
    recorder::RingWriter& three = thread(3);
    one.write(Kind::kMalloc, 0, kA, 10);
    two.write(Kind::kMalloc, 0, kB, 20);
    one.write(Kind::kReallocIntent, 0, kA);
    two.write(Kind::kReallocIntent, 0, kB);
    three.write(Kind::kMalloc, 0, kA, 30);
    one.write(Kind::kRealloc, 0, kA, kB, 11);
    two.write(Kind::kRealloc, 0, kB, kC, 21);
    EXPECT_THAT(block_rows(), ElementsAre("1 allocate 1000 10", "2 allocate 2000 20", "2 release 2000 20",
                                          "2 reallocate 3000 21", "1 release 1000 10", "1 reallocate 2000 11",
                                          "3 allocate 1000 30"));
}

TEST_F(ScriptedRings, ARacingReallocToNothingIsAFree) {
    recorder::RingWriter& one = thread(1);
    recorder::RingWriter& two = thread(2);
    one.write(Kind::kMalloc, 0, kA, 10);
    one.write(Kind::kReallocIntent, 0, kA);
    two.write(Kind::kMalloc, 0, kA, 20);
    one.write(Kind::kRealloc, 0, kA, 0, 0);
    EXPECT_THAT(block_rows(), ElementsAre("1 allocate 1000 10", "1 free 1000 10", "2 allocate 1000 20"));
}

TEST_F(ScriptedRings, AReallocWhoseResultComesTooLateBecomesTwoBlocks) {
    recorder::RingWriter& one = thread(1);
    recorder::RingWriter& two = thread(2);
    one.write(Kind::kMalloc, 0, kA, 10);
    one.write(Kind::kReallocIntent, 0, kA);
    two.write(Kind::kMalloc, 0, kA, 20);
    recording.take_turn();
    one.write(Kind::kRealloc, 0, kA, kB, 30);
    EXPECT_THAT(block_rows(), ElementsAre("1 allocate 1000 10", "2 release 1000 10", "2 allocate 1000 20",
                                          "1 allocate 2000 30"));
}

TEST_F(ScriptedRings, AReallocThatFailsKeepsItsBlock) {
    recorder::RingWriter& one = thread(1);
    one.write(Kind::kMalloc, 0, kA, 10);
    one.write(Kind::kReallocIntent, 0, kA);
    recording.take_turn();
    one.write(Kind::kRealloc, 0, kA, 0, 30);
    one.write(Kind::kFree, 0, kA);
    EXPECT_THAT(block_rows(), ElementsAre("1 allocate 1000 10", "1 free 1000 10"));
}

TEST_F(ScriptedRings, TheLastDrainTakesWhatCameAfterTheLastTurn) {
    recorder::RingWriter& one = thread(1);
    one.write(Kind::kMalloc, 0, kA, 10);
    recording.take_turn();
    one.write(Kind::kMalloc, 0, kB, 20);
    thread(2).write(Kind::kFree, 0, kA);
    EXPECT_THAT(block_rows(), ElementsAre("1 allocate 1000 10", "1 allocate 2000 20", "2 free 1000 10"));
}

TEST_F(ScriptedRings, AProgramThatIsKilledWhileItWaitsAtAPeakLosesNothing) {
    recorder::RingWriter& one = thread(1);
    for (uint64_t block = 1; block <= 50; ++block) one.write(Kind::kMalloc, 0, block * kA, 10);
    rings.shared.control().peak.limit = ring::PeakWatch::kAsked;
    recording.take_turn();
    EXPECT_FALSE(rings.shared.peak_is_waiting());
    EXPECT_EQ(builder.live_blocks(), 50U);
    EXPECT_TRUE(finish({.kind = EndKind::kSignal, .status = SIGKILL})->complete());
}

TEST_F(ScriptedRings, AProgramAtItsEndIsAnsweredEvenIfItCannotBeScanned) {
    thread(1).write(Kind::kMalloc, 0, kA, 10);
    rings.shared.control().samples_requested = 1;
    recording.take_turn();
    EXPECT_EQ(rings.shared.control().samples_taken, 1U);
    EXPECT_EQ(builder.live_blocks(), 1U);
}

TEST_F(ScriptedRings, AScopeForEachRequestIsForgottenAndStaysExact) {
    constexpr uint64_t kRequests = 70'000;
    recorder::RingWriter& one = thread(1);
    one.write_with_text(Kind::kScopePush, 0, {}, {"component", "server"});
    for (uint64_t request = 0; request < kRequests; ++request) {
        one.write_with_text(Kind::kScopePush, 0, {}, {"request", std::to_string(request)});
        one.write(Kind::kMalloc, 0, kA + 16 * request, 1 + request);
        if (request % 23'000 != 7) one.write(Kind::kFree, 0, kA + 16 * request);
        one.write(Kind::kScopePop, 0);
        // The block of request 7 ends long after the ids around it were reused.
        if (request == 60'000) one.write(Kind::kFree, 0, kA + 16 * 7);
        if (request % 8 == 0) recording.take_turn();
    }
    EXPECT_LT(builder.definitions().catalog().scopes.size(), kRequests / 2);
    EXPECT_LT(builder.definitions().catalog().sites.size(), kRequests / 2);
    EXPECT_LT(builder.definitions().catalog().strings.size(), kRequests / 2);

    const std::unique_ptr<store::Trace> trace = finish();
    const Catalog& catalog = trace->catalog();
    const auto path_of = [&](const Block& block) {
        const ScopeNode& scope = catalog[catalog[block.site].scope];
        return catalog[catalog[scope.outer].text] + "/" + catalog[scope.text];
    };
    uint64_t wrong = 0;
    for (const Row& row : test::all_rows(*trace)) {
        if (row.kind != RowKind::kNote && path_of(row.block) != fmt::format("server/{}", row.block.size - 1))
            ++wrong;
    }
    EXPECT_EQ(wrong, 0U);
    std::vector<std::string> leaked;
    for (const Block& block : test::all_blocks(*trace, trace->censuses().back()))
        leaked.push_back(path_of(block));
    EXPECT_THAT(leaked, UnorderedElementsAre("server/23007", "server/46007", "server/69007"));
}

TEST(HeapNames, AChildKeepsTheNamesAsTheyWereAtItsFork) {
    collector::HeapNames parent;
    parent.assign(1, "kept");
    parent.assign(2, "destroyed");
    collector::HeapNames child = parent.share();
    parent.erase(2);
    parent.assign(3, "later");
    child.assign(3, "own");
    EXPECT_EQ(parent.find(2), nullptr);
    EXPECT_EQ(*parent.find(3), "later");
    EXPECT_EQ(*child.find(1), "kept");
    EXPECT_EQ(*child.find(2), "destroyed");
    EXPECT_EQ(*child.find(3), "own");
}

}  // namespace
}  // namespace memreel
