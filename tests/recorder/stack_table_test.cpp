#include "recorder/unwind/stack_table.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace memreel::recorder {
namespace {

TEST(StackTable, KeepsEveryIdWhileItGrows) {
    StackTable table{};
    table.clear();
    std::vector<std::vector<uint64_t>> memories;
    std::vector<uint64_t> hashes;
    std::mt19937_64 random(1);
    while (hashes.size() < 40'000) {
        if (table.is_full()) {
            table.grow_into(
                memories.emplace_back(StackTable::kGrowth * table.bytes() / sizeof(uint64_t)).data());
            if (memories.size() > 2) std::ranges::fill(memories[memories.size() - 3], 0);
        }
        const uint64_t hash = hashes.emplace_back(random());
        ASSERT_EQ(table.find(hash), 0U);
        ASSERT_EQ(table.add(hash), hashes.size());
        const size_t earlier = random() % hashes.size();
        ASSERT_EQ(table.find(hashes[earlier]), earlier + 1);
    }
    for (size_t index = 0; index < hashes.size(); ++index) ASSERT_EQ(table.find(hashes[index]), index + 1);
    table.clear();
    EXPECT_EQ(std::ranges::count_if(hashes, [&](uint64_t hash) { return table.find(hash) != 0; }), 0);
}

}  // namespace
}  // namespace memreel::recorder
