#include "query/resident/resident.hpp"

#include <gmock/gmock.h>

#include "query/processes/combined_resident.hpp"
#include "query/resident/resident_samples.hpp"
#include "support/trace_builder.hpp"

namespace memreel::test {
namespace {

constexpr uint64_t kMebibyte = 1 << 20;

class Residency : public testing::Test {
protected:
    void sample(Ticks time, uint64_t mebibytes, std::optional<PageStates> states = {}) {
        const Range range = Range::sized(kMebibyte, mebibytes * kMebibyte);
        in.write_residency(time, {{AreaKind::kBreak, "", range.size(), 0, {range}}}, 0, states);
    }

    TraceBuilder in;
    ingest::LiveHeap& heap = in.open_heap("malloc", HeapKind::kMalloc);
};

TEST_F(Residency, OnAPlateauTheSampleWithTheMostHeapIsExplained) {
    in.allocate(heap, kMebibyte, 90 * kMebibyte, in.site(heap.id(), {"main"}));
    sample(1, 100);
    in.free(heap, kMebibyte);
    sample(2, 101);
    const auto trace = in.finish();
    const query::ResidentMemory memory = query::resident_memory_of(*trace, {.at = "rss-peak"});
    EXPECT_EQ(memory.bytes_of(query::PartKind::kLiveBlocks), 90 * kMebibyte);
    EXPECT_EQ(query::peak_resident_bytes(*trace), 101 * kMebibyte);
}

TEST_F(Residency, HugePagesAndSwapAreNamedAsCauses) {
    sample(
        1, 100,
        PageStates{.shared_bytes = kMebibyte, .huge_bytes = 60 * kMebibyte, .swapped_bytes = 30 * kMebibyte});
    const auto trace = in.finish();
    const query::ResidentMemory memory = query::resident_memory_of(*trace, {});
    EXPECT_EQ(memory.private_bytes(), 99 * kMebibyte);
    EXPECT_THAT(memory.remedies,
                testing::IsSupersetOf({testing::HasSubstr("60.0 MiB is in transparent huge pages"),
                                       testing::HasSubstr("30.0 MiB is swapped out")}));
}

TEST(CombinedResident, CountsWhatWorkersShareOnce) {
    query::ProcessFamily family;
    const auto add = [&](StartKind start, Ticks end, std::vector<query::SharedLevel> sharing) {
        query::ProcessImage& image = family.images.emplace_back();
        image.process.start = start;
        image.end_ticks = end;
        image.sharing = std::move(sharing);
        if (start != StartKind::kLaunch) image.parent = 0;
    };
    add(StartKind::kLaunch, 9, {{1, 100, 0}});  // sampled only before it forks
    EXPECT_FALSE(query::combined_resident(family));
    add(StartKind::kFork, 5, {{2, 1, 100}});
    add(StartKind::kFork, 6, {{3, 1, 100}, {4, 100, 1}});
    add(StartKind::kExec, 8, {{7, 50, 0}});
    EXPECT_THAT(*query::combined_resident(family), testing::FieldsAre(201, 302, 4));
}

}  // namespace
}  // namespace memreel::test
