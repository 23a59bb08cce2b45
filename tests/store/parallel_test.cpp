#include "base/parallel.hpp"

#include <gtest/gtest.h>

#include <atomic>

#include "base/error.hpp"

namespace memreel::test {
namespace {

TEST(OrderedTasks, GivesResultsInOrderAndRunsOnlyALittleAhead) {
    for (const size_t threads : {1, 2, 7}) {
        std::atomic<size_t> started = 0;
        const auto square = [&](size_t at) {
            ++started;
            return at * at;
        };
        OrderedTasks<size_t> tasks(500, square, threads);
        for (size_t at = 0; at < 500; ++at) {
            ASSERT_FALSE(tasks.done());
            ASSERT_EQ(tasks.next(), at * at);
            ASSERT_LE(started, at + 1 + threads + 2);
        }
        EXPECT_TRUE(tasks.done());
    }
}

TEST(OrderedTasks, ThrowsATasksErrorInItsPlace) {
    const auto fail_at_two = [](size_t at) { return at == 2 ? throw Error("two") : at; };
    OrderedTasks<size_t> tasks(100, fail_at_two, 4);
    EXPECT_EQ(tasks.next(), 0U);
    EXPECT_EQ(tasks.next(), 1U);
    EXPECT_THROW(tasks.next(), Error);
    EXPECT_EQ(tasks.next(), 3U);
}

}  // namespace
}  // namespace memreel::test
