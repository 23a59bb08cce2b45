#include "query/growth/growth.hpp"

#include <bit>

#include "support/errors.hpp"
#include "support/trace_builder.hpp"

namespace memreel::test {
namespace {

using query::Trend;

Trend trend_of_curve(const std::function<uint64_t(uint64_t)>& level_at) {
    std::vector<uint64_t> levels;
    for (uint64_t point = 0; point < query::kCurvePoints; ++point) levels.push_back(level_at(point));
    return query::trend_of(levels);
}

TEST(Trends, ALeakIsSteadyWhateverElseGoesOn) {
    EXPECT_EQ(trend_of_curve([](uint64_t x) { return 5000 + x; }), Trend::kSteady);
    EXPECT_EQ(trend_of_curve([](uint64_t x) { return 100 * x + x % 3 * 400; }), Trend::kSteady);
    EXPECT_EQ(trend_of_curve([](uint64_t x) { return x < 16 ? 0 : x - 16; }), Trend::kSteady);
    EXPECT_EQ(trend_of_curve([](uint64_t x) { return x / 4; }), Trend::kSteady);
    // This is the capacity of an array that doubles, and last did so at half time.
    EXPECT_EQ(trend_of_curve([](uint64_t x) { return x == 0 ? 0 : std::bit_ceil(10 * x); }), Trend::kSteady);
}

TEST(Trends, OtherShapesAreToldApart) {
    EXPECT_EQ(trend_of_curve([](uint64_t x) { return x < 9 ? x % 2 : 1000 + x % 3; }), Trend::kStep);
    EXPECT_EQ(trend_of_curve([](uint64_t x) { return x < 24 ? 0 : 7; }), Trend::kStep);
    EXPECT_EQ(trend_of_curve([](uint64_t x) { return std::min<uint64_t>(x, 15) * 100 + x % 2; }),
              Trend::kLevelled);
    EXPECT_EQ(trend_of_curve([](uint64_t x) { return x % 7; }), Trend::kFluctuating);
    EXPECT_EQ(trend_of_curve([](uint64_t x) { return x % 2; }), Trend::kFlat);
    EXPECT_EQ(trend_of_curve([](uint64_t x) { return 100 - x; }), Trend::kShrinking);
}

// For 100 seconds a server renews a full cache, leaks through one helper from two callers, and drains a
// queue. At second 50 it loads a table.
class GrowingServer : public testing::Test {
protected:
    static constexpr uint64_t kSecond = 1'000'000;

    GrowingServer() {
        TraceBuilder builder;
        ingest::LiveHeap& heap = builder.open_heap("malloc", HeapKind::kMalloc);
        const auto allocate = [&](uint64_t slot, uint64_t size, const std::vector<std::string>& stack) {
            builder.allocate(heap, slot << 20, size, builder.site(heap.id(), stack));
        };
        allocate(1, 9000, {"main", "cache_put"});
        for (uint64_t second = 1; second <= 100; ++second) allocate(1000 + second, 1, {"main", "enqueue"});
        for (uint64_t second = 1; second <= 100; ++second) {
            builder.at(second * kSecond, ThreadId::kUnknown);
            builder.free(heap, 1 << 20);
            allocate(1, 9000, {"main", "cache_put"});
            allocate(2000 + second, 10, {"main", "logout", "remember"});
            allocate(3000 + second, 30, {"main", "login", "remember"});
            builder.free(heap, (1000 + second) << 20);
            if (second == 50) allocate(2, 5000, {"main", "load_table"});
        }
        trace = builder.finish({.kind = EndKind::kExit, .time = 100 * kSecond});
    }

    std::vector<std::string> rows(const query::GrowthQuestion& question) const {
        std::vector<std::string> lines;
        for (const query::SiteGrowth& row : query::growth_of(*trace, question).sites) {
            const std::vector<std::string_view> stack = query::functions_of(*trace, row.stack);
            lines.push_back(fmt::format("{}<{} {} {} {} {}", stack.back(), stack.rbegin()[1], row.delta_bytes,
                                        row.delta_count, row.bytes_per_second, name_of(row.trend)));
        }
        return lines;
    }

    std::unique_ptr<store::Trace> trace;
};

TEST_F(GrowingServer, ACacheOfConstantSizeIsNoGrowth) {
    EXPECT_THAT(rows({.since = "0s"}),
                testing::ElementsAre("load_table<main 5000 1 50 step", "remember<login 4000 200 40 steady",
                                     "enqueue<main -100 -100 -1 shrinking"));
    const query::Growth growth = query::growth_of(*trace, {.since = "0s", .limit = 1});
    EXPECT_EQ(growth.total.delta_bytes, 8900);
    EXPECT_EQ(growth.unlisted_sites, 2);
    EXPECT_EQ(growth.steady_bytes_per_second, 40);
}

TEST_F(GrowingServer, CurvesHaveTheLevelsOfTheirTimes) {
    const query::Growth growth = query::growth_of(*trace, {.since = "52s", .until = "76s"});
    for (size_t point = 0; point < query::kCurvePoints; ++point)
        EXPECT_EQ(growth.sites.at(0).curve.at(point), 40 * (52 + point));
}

TEST_F(GrowingServer, StacksAndFiltersSplitASite) {
    EXPECT_THAT(rows({.since = "end-20s", .focus = {"remember"}, .by_stack = true}),
                testing::ElementsAre("remember<login 600 20 30 steady", "remember<logout 200 20 10 steady"));
    EXPECT_THAT(rows({.criteria = {.min_size = "2", .max_size = "10"}}),
                testing::ElementsAre("remember<logout 1000 100 10 steady"));
}

TEST_F(GrowingServer, OddSpansAreEmptyOrRefused) {
    EXPECT_THAT(rows({.since = "end"}), testing::IsEmpty());
    EXPECT_THAT([&] { rows({.since = "2s", .until = "1s"}); }, fails_with("swap them"));
}

}  // namespace
}  // namespace memreel::test
