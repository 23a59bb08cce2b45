#include "recorder/unwind/stack_memory.hpp"

#include <gtest/gtest.h>

#include <optional>

#include "recorder/fake_stack.hpp"

namespace memreel::recorder {
namespace {

class StackMemoryTest : public testing::Test, public FakeStacks {
protected:
    StackMemoryTest() { memory.open(access()); }

    std::optional<uint64_t> read(uint64_t address) {
        uint64_t value = 0;
        return memory.read(address, value) ? std::optional(value) : std::nullopt;
    }

    StackMemory memory{};
};

TEST_F(StackMemoryTest, ProbesEachPageOfTheOwnStackOnceAndThenLoads) {
    store(page(500), 7);
    for (const uint64_t deepest : {490, 480, 490, 480}) {
        memory.begin_walk(page(deepest) + 64);
        EXPECT_EQ(read(page(500)), 7U);
        EXPECT_FALSE(memory.has_strayed());
    }
    EXPECT_LE(probes, kPages - 480);
    EXPECT_EQ(copies, 0U);
}

TEST_F(StackMemoryTest, RefusesAddressesThatCannotBeRead) {
    take_away(3);
    memory.begin_walk(page(500));
    for (const uint64_t address : {uint64_t{0}, uint64_t{8}, page(3), page(501) + 4, UINT64_MAX - 7})
        EXPECT_EQ(read(address), std::nullopt) << address;
}

TEST_F(StackMemoryTest, DoesNotTrustAPageForHavingReadIt) {
    store(page(3), 7);
    memory.begin_walk(page(500));
    EXPECT_EQ(read(page(3)), 7U);
    EXPECT_TRUE(memory.has_strayed());
    take_away(3);
    memory.begin_walk(page(500));
    EXPECT_EQ(read(page(3)), std::nullopt);
}

TEST_F(StackMemoryTest, DoesNotTrustAPageForHavingRunOnIt) {
    memory.begin_walk(page(4) + 64);
    take_away(4);
    memory.begin_walk(page(3) + 64);
    EXPECT_EQ(read(page(4) + 64), std::nullopt);
}

TEST_F(StackMemoryTest, AFibersWindowIsOnePageUntilItIsExtended) {
    uint64_t value = 0;
    memory.begin_walk(page(3) + 64);
    EXPECT_TRUE(memory.is_on_fiber());
    EXPECT_TRUE(memory.read_in_window(page(4) - 8, value));
    EXPECT_FALSE(memory.read_in_window(page(4), value));
    memory.extend_window(page(4) + 8);
    EXPECT_TRUE(memory.read_in_window(page(5) - 8, value));
    EXPECT_FALSE(memory.read_in_window(page(5), value));
}

TEST_F(StackMemoryTest, AFiberMayLeadBackToTheOwnStack) {
    memory.begin_walk(page(490));
    memory.begin_walk(page(3) + 64);
    EXPECT_EQ(read(page(500)), 0U);
    EXPECT_FALSE(memory.has_strayed());
    EXPECT_EQ(copies, 0U);
}

TEST_F(StackMemoryTest, WhatLiesBelowAGuardPageIsAFiber) {
    take_away(495);
    memory.begin_walk(page(490) + 64);
    EXPECT_TRUE(memory.is_on_fiber());
    EXPECT_EQ(read(page(495)), std::nullopt);
    const size_t first_probes = probes;
    memory.begin_walk(page(490) + 64);
    EXPECT_EQ(probes, first_probes);
}

TEST_F(StackMemoryTest, ForgetsTheOwnStack) {
    memory.begin_walk(page(490));
    take_away(495);
    memory.forget();
    memory.begin_walk(page(490));
    EXPECT_EQ(read(page(495)), std::nullopt);
}

}  // namespace
}  // namespace memreel::recorder
