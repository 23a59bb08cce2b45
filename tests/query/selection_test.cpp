#include <gmock/gmock.h>

#include "query/processes/process_diff.hpp"
#include "query/random_traces.hpp"
#include "query/summary/report.hpp"
#include "query/tree/tree_question.hpp"

namespace memreel::test {
namespace {

// Random criteria, and what they mean for the model.
struct AnyCriteria {
    query::BlockCriteria criteria{.allows_unknown_threads = true};
    uint64_t min_size = 0, max_size = UINT64_MAX, min_lifetime = 0, max_lifetime = UINT64_MAX;
    std::vector<Ticks> lifetimes;  // by the event of birth

    explicit AnyCriteria(const Case& test) {
        find_lifetimes(test);
        const auto any_lifetime = [&] {
            return test.model.stays.empty()
                       ? 0
                       : lifetimes[test.model.stays[test.below(test.model.stays.size())].born];
        };
        if (test.below(3) == 0) criteria.min_size = std::to_string(min_size = test.below(20));
        if (test.below(3) == 0) criteria.max_size = std::to_string(max_size = min_size + test.below(40));
        if (test.below(2) == 0) criteria.min_lifetime = fmt::format("{}us", min_lifetime = any_lifetime());
        if (test.below(3) == 0)
            criteria.max_lifetime =
                fmt::format("{}us", max_lifetime = std::max(min_lifetime, any_lifetime()));
        if (test.below(3) == 0) criteria.threads = {"w*r"};
    }

    // No two blocks are born in one event, so the stays of a block are those with its birth.
    void find_lifetimes(const Case& test) {
        lifetimes.resize(test.model.events.size());
        for (const Stay& stay : test.model.stays) {
            if (stay.placed > test.trace.events()) break;
            const Ticks end = stay.ended <= test.trace.events() ? test.model.events[stay.ended].time
                                                                : test.trace.current_until();
            lifetimes[stay.born] = end - test.model.events[stay.born].time;
        }
    }

    bool accepts(const Case& test, const Stay& stay) const {
        return stay.size >= min_size && stay.size <= max_size &&
               (criteria.threads.empty() || test.site_of(stay).thread == "worker") &&
               lifetimes[stay.born] >= min_lifetime && lifetimes[stay.born] <= max_lifetime;
    }
};

// One reservation may begin several mappings, which the model does not tell apart.
std::string any_heap_of_blocks(const Case& test) {
    const std::string heap = test.any_heap();
    return heap == "mmap" ? "" : heap;
}

TEST(Selection, TreeByAgeEqualsTheReplay) {
    for_random_traces(6, [](const Case& test) {
        const AnyCriteria any(test);
        const uint64_t at = test.any_event();
        const uint64_t since = test.below(2) == 0 ? 0 : test.any_event();
        const uint64_t until = test.below(2) == 0 ? test.trace.events() : test.any_event();
        const query::TreeQuestion question{
            .heap = any_heap_of_blocks(test),
            .measure = test.below(2) == 0 ? query::Measure::kLive : query::Measure::kAllocated,
            .at = fmt::format("@{}", at),
            .since = fmt::format("@{}", since),
            .until = fmt::format("@{}", until),
            .shape = {.axes = {{query::AxisKind::kAge}}},
            .criteria = any.criteria};
        std::map<std::pair<SiteId, size_t>, std::pair<uint64_t, uint64_t>> expected, found;
        for (const Stay& stay : test.model.stays) {
            const bool counts = question.measure == query::Measure::kLive ? stay.is_live_after(at)
                                                                          : stay.is_first && stay.born <= at;
            if (!counts || stay.born <= since || stay.born > until || !test.in_heap(stay, question.heap) ||
                !any.accepts(test, stay))
                continue;
            const Ticks age = test.model.events[at].time - test.model.events[stay.born].time;
            auto& [bytes, count] = expected[{stay.site, age == 0 ? 0 : std::to_string(age).size()}];
            bytes += stay.size;
            ++count;
        }
        for (const query::BlockGroup& group : query::tree_of(test.trace, question).groups)
            found[{group.site, group.age}] = {group.bytes, group.count};
        EXPECT_EQ(found, expected);
    });
}

TEST(Selection, ReportOnARangeEqualsTheReplay) {
    for_random_traces(1, [](const Case& test) {
        const AnyCriteria any(test);
        const uint64_t until = test.any_event();
        const uint64_t since = test.below(until + 1);
        const std::string heap = any_heap_of_blocks(test);
        std::vector<uint64_t> levels(until + 1);
        uint64_t allocations = 0;
        for (const Stay& stay : test.model.stays) {
            if (stay.born <= since || stay.placed > until || !test.in_heap(stay, heap) ||
                !any.accepts(test, stay))
                continue;
            allocations += stay.is_first ? 1 : 0;
            for (uint64_t event = stay.placed; event <= until && event < stay.ended; ++event)
                levels[event] += stay.size;
        }
        const query::Report report = query::report_on(test.trace, {.heap = heap,
                                                                   .chart_columns = 5,
                                                                   .since = fmt::format("@{}", since),
                                                                   .until = fmt::format("@{}", until),
                                                                   .criteria = any.criteria});
        EXPECT_EQ(report.at_peak.total.bytes, std::ranges::max(levels));
        EXPECT_EQ(std::ranges::max(report.levels), std::ranges::max(levels));
        EXPECT_EQ(report.end_bytes, levels.back());
        EXPECT_EQ(report.by_allocations.total.count, allocations);
    });
}

// Each as `line: before after`.
std::vector<std::string> changed_lines(const std::map<uint32_t, uint64_t>& before,
                                       const std::map<uint32_t, uint64_t>& after) {
    const auto totals_of = [](const std::map<uint32_t, uint64_t>& amounts) {
        query::LineTotals totals;
        for (const auto& [line, amount] : amounts) totals[{"a.c", line}] = amount;
        return totals;
    };
    std::vector<std::string> lines;
    for (const query::LineChange& change : query::diff_lines(totals_of(before), totals_of(after)))
        lines.push_back(fmt::format("{}: {} {}", change.line, change.before, change.after));
    return lines;
}

TEST(LineMatching, BlamesTheLineThatChangedWhereverItHasMoved) {
    using testing::ElementsAre;
    EXPECT_THAT(changed_lines({{19, 0}, {21, 900}}, {{39, 50}, {41, 900}}), ElementsAre("39: 0 50"));
    EXPECT_THAT(changed_lines({{19, 900}}, {{19, 50}, {21, 900}}), ElementsAre("19: 0 50"));
    EXPECT_THAT(changed_lines({{21, 900}}, {{19, 900}, {21, 900}}), ElementsAre("19: 0 900"));
    EXPECT_THAT(changed_lines({{5, 900}}, {{19, 5000}, {21, 910}}), ElementsAre("19: 0 5000", "21: 900 910"));
    EXPECT_THAT(changed_lines({{19, 50}, {21, 900}, {23, 7}}, {{19, 900}, {21, 7}}), ElementsAre("19: 50 0"));
}

TEST(CommandMatching, PrefersEqualCommandsAndLeavesNewOnesAlone) {
    const std::vector<query::ProcessLabel> before{{"", {"old.sh"}},      {"", {"main/t", "a"}},
                                                  {"", {"main/t", "b"}}, {"", {"cc", "/tmp/x1"}},
                                                  {"", {"w"}},           {"", {"w"}, true}};
    const std::vector<query::ProcessLabel> after{
        {"", {"new.sh"}},        {"", {"w"}, true},       {"", {"w"}, true},      {"", {"branch/t", "b"}},
        {"", {"branch/t", "a"}}, {"", {"branch/t", "c"}}, {"", {"cc", "/tmp/y2"}}};
    using Sides = std::pair<std::vector<size_t>, std::vector<size_t>>;
    std::vector<Sides> found;
    for (const query::CommandMatch& match : query::match_by_command(before, after))
        found.emplace_back(match.before, match.after);
    EXPECT_EQ(found,
              (std::vector<Sides>{
                  {{0}, {0}}, {{5}, {1, 2}}, {{2}, {3}}, {{1}, {4}}, {{}, {5}}, {{3}, {6}}, {{4}, {}}}));
}

}  // namespace
}  // namespace memreel::test
