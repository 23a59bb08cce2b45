// What the random events of tests/store leave out.

#include <gmock/gmock.h>

#include "support/trace_builder.hpp"

namespace memreel::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

class Ingesting : public testing::Test {
protected:
    std::vector<Range> live_at_end() {
        trace = in.finish();
        std::vector<Range> ranges;
        for (const Block& block : all_blocks(*trace, trace->censuses().back()))
            ranges.push_back({block.address, block.end()});
        return ranges;
    }
    std::vector<AnomalyKind> anomalies() const {
        std::vector<AnomalyKind> kinds;
        for (const Note& note : all_notes(*trace, {NoteKind::kAnomaly}))
            kinds.push_back(static_cast<AnomalyKind>(note.value));
        return kinds;
    }

    TraceBuilder in;
    ingest::LiveHeap& heap = in.open_heap("malloc", HeapKind::kMalloc);
    SiteId site = in.site(heap.id(), {"main"});
    SiteId mapper = in.site(in.address_space(), {"main"});
    std::unique_ptr<store::Trace> trace;
};

TEST_F(Ingesting, DestroyedHeapEndsItsOwnBlocksInOneEvent) {
    ingest::LiveHeap& pool = in.create_heap("pool", HeapKind::kCustom, {});
    in.allocate(heap, 0, 1000, site);
    for (uint64_t block = 0; block < 50; ++block) in.allocate(pool, 20 * block, 20, in.site(pool.id(), {}));
    in.destroy_heap(pool, {});
    EXPECT_THAT(live_at_end(), ElementsAre(Range{0, 1000}));
    EXPECT_EQ(trace->events(), 53);
    EXPECT_THAT(all_notes(*trace, {NoteKind::kHeapDestroy}),
                ElementsAre(AllOf(Field(&Note::count, 50), Field(&Note::size, 1000))));
}

TEST_F(Ingesting, ForkedChildMayFreeWhatItInherited) {
    heap.inherit();
    in.free(heap, 0x10);
    in.reallocate(heap, 0x20, 0x30, 8, site);
    EXPECT_THAT(live_at_end(), ElementsAre(Range{0x30, 0x38}));
    EXPECT_THAT(anomalies(), IsEmpty());
    EXPECT_EQ(trace->count_notes({NoteKind::kInheritedFree}), 2);
}

TEST_F(Ingesting, StackOfAFreeIsKeptOnlyForAnAnomaly) {
    const StackId stack = in.stack({"main", "release"});
    in.allocate(heap, 0x10, 8, site);
    in.free(heap, 0x10, stack);
    in.free(heap, 0x10, stack);
    EXPECT_THAT(live_at_end(), IsEmpty());
    EXPECT_EQ(all_rows(*trace)[1].stack, StackId::kEmpty);
    EXPECT_THAT(all_notes(*trace), ElementsAre(Field(&Note::stack, stack)));
}

TEST(Chunks, EndEarlyOnlyWhenMostOfTheirRowsAreDeaths) {
    constexpr size_t kRows = 4096;
    constexpr uint64_t kBlocks = 10 * kRows;
    TraceBuilder in({.chunk_rows = kRows});
    ingest::LiveHeap& heap = in.open_heap("malloc", HeapKind::kMalloc);
    const SiteId site = in.site(heap.id(), {"main"});
    for (uint64_t block = 1; block <= kBlocks; ++block) in.allocate(heap, 16 * block, 8, site);
    for (uint64_t block = 1; block <= kBlocks; ++block) in.free(heap, 16 * block);
    const auto trace = in.finish();
    uint64_t deaths = 0;
    for (const store::ChunkRef& chunk : trace->chunks()) {
        EXPECT_LE(chunk.deaths, kRows / 2 + kRows / 8);
        EXPECT_GE(chunk.rows + chunk.deaths, chunk.end_step() < 2 * kBlocks ? kRows - 1 : 1);
        deaths += chunk.deaths;
    }
    EXPECT_GT(deaths, kBlocks - kRows);
}

TEST_F(Ingesting, TimeNeverDecreases) {
    for (const Ticks time : {5, 3, 9}) {
        in.at(time, {});
        in.note({.kind = NoteKind::kMark});
    }
    EXPECT_THAT(all_rows(*in.finish()),
                ElementsAre(Field(&Row::time, 5), Field(&Row::time, 5), Field(&Row::time, 9)));
}

TEST_F(Ingesting, ReservationFillsOnlyTheGapsBetweenMappings) {
    in.map(20, 10, mapper);
    in.reserve(10, 30, "arena", mapper);
    EXPECT_THAT(live_at_end(), ElementsAre(Range{10, 20}, Range{20, 30}, Range{30, 40}));
    EXPECT_EQ(trace->events(), 2);
    EXPECT_EQ(trace->chunks().back().total.most, 0) << "address space counts in no total";
}

TEST_F(Ingesting, ReleaseTakesOnlyWhatTheReservationMade) {
    in.map(20, 10, mapper);
    in.reserve(10, 30, "arena", mapper);
    in.reserve(10, 5, "again", mapper);
    in.unmap(33, 2, {});
    in.unreserve(10, {});
    in.unreserve(10, {});
    EXPECT_THAT(live_at_end(), ElementsAre(Range{20, 30}));
    EXPECT_THAT(anomalies(), ElementsAre(AnomalyKind::kReserveReserved, AnomalyKind::kReleaseUnknown));
}

TEST_F(Ingesting, CoreIsRemovedInPartsAndOnlyOnce) {
    in.add_core(heap, 100, 100, {});
    in.remove_core(heap, 100, 50, {});
    in.remove_core(heap, 100, 50, {});
    EXPECT_FALSE(heap.has_core_at(149));
    EXPECT_TRUE(heap.has_core_at(150));
    EXPECT_THAT(live_at_end(), IsEmpty());
    EXPECT_THAT(anomalies(), ElementsAre(AnomalyKind::kRemoveUnknownCore));
}

TEST_F(Ingesting, AHeapMayIgnoreFreesOfWhatItNeverHad) {
    heap.ignore_unknown_frees();
    in.allocate(heap, 0x10, 8, site);
    in.free(heap, 0x20);
    in.allocate(heap, 0x30, 8, site);
    in.free(heap, 0x10);
    EXPECT_THAT(live_at_end(), ElementsAre(Range{0x30, 0x38}));
    EXPECT_EQ(trace->events(), 3);
}

}  // namespace
}  // namespace memreel::test
