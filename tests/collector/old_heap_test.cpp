// Heaps that no process at hand has: those of other releases of glibc, and damaged ones.

#include <random>

#include "support/errors.hpp"
#include "support/fake_glibc.hpp"

namespace memreel::test {
namespace {

TEST(OldHeap, HasExactlyTheBlocksInUseInEveryRelease) {
    for (const GlibcRelease& release : kGlibcReleases) {
        SCOPED_TRACE(release.name);
        const FakeGlibc glibc(release);
        const collector::OldHeap heap = glibc.list();
        EXPECT_EQ(heap.blocks, glibc.blocks());
        EXPECT_THAT(heap.caveats, testing::IsEmpty());
        EXPECT_TRUE(heap.is_complete);
    }
}

TEST(OldHeap, AnOverflowIsNamedAndSparesTheOtherArenas) {
    FakeGlibc glibc(kGlibcReleases[2]);
    glibc.at(glibc.blocks()[1].end) = 0x4141414141414141;
    const collector::OldHeap heap = glibc.list();
    EXPECT_FALSE(heap.is_complete);
    EXPECT_THAT(heap.caveats,
                testing::ElementsAre(testing::HasSubstr(fmt::format("{:#x}", glibc.blocks()[1].end - 8))));
    EXPECT_EQ(heap.blocks.back(), glibc.blocks().back());
}

TEST(OldHeap, DataThatLooksLikeAMappedChunkIsDoubted) {
    FakeGlibc glibc(kGlibcReleases[2]);
    glibc.at(FakeGlibc::kBase + (80 << 10) + 8) = kMinPageSize | 2;
    EXPECT_THAT(glibc.list().caveats, testing::ElementsAre(testing::HasSubstr("do not add up")));
}

TEST(OldHeap, AnyDamageGivesAnErrorOrBlocksThatDoNotOverlap) {
    std::mt19937_64 random(1);
    int listed = 0;
    for (int round = 0; round < 200; ++round) {
        FakeGlibc glibc(kGlibcReleases[round % kGlibcReleases.size()]);
        for (uint64_t address = FakeGlibc::kBase; address < FakeGlibc::kBase + FakeGlibc::kBytes;
             address += 8) {
            if (glibc.at(address) == 0 || random() % 30 != 0) continue;
            const uint64_t other = glibc.blocks()[random() % glibc.blocks().size()].begin;
            glibc.at(address) =
                std::array<uint64_t, 4>{random(), random() % 512, other, address}[random() % 4];
        }
        try {
            uint64_t end = 0;
            for (const Range& block : glibc.list().blocks)
                EXPECT_LE(std::exchange(end, block.end), block.begin);
            ++listed;
        } catch (const Error& error) {
            EXPECT_THAT(error.what(), testing::HasSubstr("no arena"));
        }
    }
    EXPECT_GT(listed, 100);
}

}  // namespace
}  // namespace memreel::test
