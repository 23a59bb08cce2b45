#include "ingest/table/live_table.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace memreel::test {
namespace {

// A table, and a map that is changed alike.
class TableAndMap {
public:
    void change(Step step, bool is_filling) {
        // The last have 52 bits, and a tag in the top byte.
        constexpr std::array<uint64_t, 4> kBases = {0, 0x3f000, 0xf'ffff'ffff'e000, 0x2a00'0000'0003'f000};
        const uint64_t heap = 1 + random_() % 2;
        const uint64_t address = step % 3 == 0 ? random_() % (1 << 20) / 500 * 500
                                               : kBases[random_() % kBases.size()] + random_() % 512 * 16;
        if (is_filling == (random_() % 100 != 0)) {
            const Block block{address, random_() >> random_() % 64, step, step / (1 + random_() % 2),
                              SiteId{7}};
            ASSERT_EQ(table.insert(heap, block), expected.try_emplace({heap, address}, block).second);
        } else {
            Block block;
            const auto removed = expected.extract({heap, address});
            ASSERT_EQ(table.remove(heap, address, block), !removed.empty());
            ASSERT_TRUE(removed.empty() || removed.mapped() == block);
        }
        table.tidy(1);
    }

    std::vector<Block> expected_blocks() const {
        std::vector<Block> blocks;
        for (const auto& [place, block] : expected) blocks.push_back(block);
        return blocks;
    }

    ingest::LiveTable table;
    std::map<std::pair<uint64_t, uint64_t>, Block> expected;

private:
    std::mt19937_64 random_{1};
};

TEST(LiveTable, AgreesWithAMapWhilePagesFillAndEmpty) {
    TableAndMap both;
    for (Step step = 0; step < 120'000 && !HasFailure(); ++step) {
        both.change(step, step / 20'000 % 2 == 0);
        if (step % 5000 != 0) continue;
        std::vector<Block> visited;
        for (const uint64_t heap : {1, 2})
            both.table.for_each(heap, [&](const Block& block) { visited.push_back(block); });
        EXPECT_TRUE(visited == both.expected_blocks());
    }
}

TEST(LiveTable, ListsTheBlocksOfOneInstantWhileItChanges) {
    TableAndMap both;
    Step step = 0;
    for (int round = 0; round < 8 && !HasFailure(); ++round) {
        for (int change = 0; change < 5000; ++change) both.change(step++, true);
        const std::vector<Block> at_start = both.expected_blocks();
        both.table.begin_listing(step);
        std::vector<Block> listed;
        size_t slices = 0;
        // Every fourth listing is given up, and must leave nothing to the next.
        const size_t max_slices = round % 4 == 1 ? 3 : SIZE_MAX;
        while (slices < max_slices && both.table.list_some(50, listed)) {
            for (int change = 0; change < 200; ++change) both.change(step++, change % 3 == 0);
            if (++slices != 2 || round % 2 != 0) continue;
            both.table.clear(2);
            std::erase_if(both.expected, [](const auto& entry) { return entry.first.first == 2; });
        }
        if (slices == max_slices) continue;
        EXPECT_GT(slices, 10);
        EXPECT_TRUE(listed == at_start);
    }
}

TEST(LiveTable, ListingAfterAFallComesInSlicesToo) {
    constexpr Step kPages = 16'000;
    ingest::LiveTable table;
    Block block;
    for (Step step = 0; step < kPages; ++step) table.insert(1, {step << 12, 1, step, step});
    for (Step step = 0; step < kPages - 1; ++step) table.remove(1, step << 12, block);
    table.begin_listing(kPages);
    std::vector<Block> listed;
    size_t slices = 1;
    while (table.list_some(1000, listed, true)) ++slices;
    EXPECT_GE(slices, kPages / 1000);
    EXPECT_EQ(listed.size(), 1);
}

TEST(LiveTable, OneLargeFrameLeavesNoLargeTable) {
    ingest::LiveTable table;
    for (Step step = 0; step < 10'000; ++step) table.insert(1, {step << 16, 1, step, step});
    const size_t full = table.base_bytes();
    table.clear(1);
    EXPECT_LT(table.base_bytes(), full / 100);
}

TEST(LiveTable, DoesNotGrowWhileFewBlocksWanderThroughTheAddressSpace) {
    ingest::LiveTable table;
    Block block;
    for (Step step = 0; step < 100'000; ++step) {
        table.insert(1, {step << 14, 1, step, step});
        table.remove(1, step << 14, block);
        table.tidy(2);
    }
    EXPECT_LT(table.base_bytes(), 2 << 20);
}

}  // namespace
}  // namespace memreel::test
