#include "query/address/address_history.hpp"
#include "query/random_traces.hpp"

namespace memreel::test {
namespace {

using Placement = std::tuple<uint64_t, uint64_t, SiteId>;
Placement placement_of(const auto& block) { return {block.address, block.size, block.site}; }

query::Stamp stamp_of(const Case& test, uint64_t event) {
    return {event, test.model.events[event].time, test.model.events[event].thread};
}

void expect_event(const Case& test, const query::Event& event, uint64_t number) {
    const ModelEvent& expected = test.model.events[number];
    EXPECT_EQ(event.stamp, stamp_of(test, number));
    EXPECT_EQ(query::name_of(event.kind, event.note ? event.note->kind : NoteKind{}), expected.kind);
    ASSERT_EQ(event.ended.has_value(), expected.ended.has_value());
    if (expected.begun) {
        EXPECT_EQ(placement_of(event.begun.value()), placement_of(test.model.stays[*expected.begun]));
    }
    if (expected.ended) {
        const Stay& stay = test.model.stays[*expected.ended];
        EXPECT_EQ(placement_of(*event.ended), placement_of(stay));
        EXPECT_EQ(event.stack, stay.ended_by);
        EXPECT_EQ(query::stamps_of(test.trace, {&event.ended->birth, 1}),
                  std::vector{stamp_of(test, stay.born)});
    }
}

TEST(TimeTravel, TheStateDoesNotDependOnTheRoute) {
    for_random_traces(2, [](const Case& test) {
        query::Cursor cursor(test.trace, query::after_events(test.trace, test.any_event()));
        for (int leg = 0; leg < 6; ++leg) {
            const uint64_t target = test.any_event();
            if (test.below(4) == 0) cursor.seek(query::after_events(test.trace, target));
            for (uint64_t at = cursor.moment().events; at != target; at = cursor.moment().events) {
                expect_event(test, (at < target ? cursor.next() : cursor.previous()).value(),
                             at < target ? at + 1 : at);
            }
            ASSERT_EQ(cursor.moment(), query::after_events(test.trace, target));
            EXPECT_EQ(cursor.moment().time, test.model.events[target].time);

            std::vector<std::pair<uint64_t, uint64_t>> expected(test.trace.catalog().sites.size()), found;
            for (const Stay& stay : test.model.stays) {
                if (!stay.is_live_after(target)) continue;
                expected[index_of(stay.site)].first += stay.size;
                ++expected[index_of(stay.site)].second;
            }
            for (const SiteTotal& total : cursor.totals())
                found.emplace_back(total.live_bytes, total.live_blocks);
            EXPECT_EQ(found, expected);
        }
        EXPECT_FALSE(query::Cursor(test.trace).previous());
        EXPECT_FALSE(query::Cursor(test.trace, query::end_of(test.trace)).next());
    });
}

TEST(TimeTravel, TimesResolveToTheirEvents) {
    for_random_traces(4, [](const Case& test) {
        const std::span events(test.model.events.data(), test.trace.events() + 1);
        const std::string heap = test.any_heap();
        const auto expect_time = [&](const std::string& time, uint64_t event) {
            EXPECT_EQ(query::resolve_time(test.trace, time, query::HeapSelection(test.trace, heap)),
                      query::after_events(test.trace, event))
                << time;
        };
        const Ticks time = events[test.any_event()].time + test.below(2);
        const auto last = std::ranges::upper_bound(events, time, {}, &ModelEvent::time) - events.begin() - 1;
        expect_time(fmt::format("{}us", time), last);
        expect_time(fmt::format("{}", test.trace.seconds(time)), last);

        std::vector<uint64_t> levels(events.size());
        for (size_t marks = 0, event = 0; event < events.size(); ++event) {
            if (events[event].mark == "m1") expect_time(fmt::format("mark:m1:{}", ++marks), event);
            for (const Stay& stay : test.model.stays) {
                if (stay.is_live_after(event) && test.in_heap(stay, heap)) levels[event] += stay.size;
            }
        }
        expect_time("peak", std::ranges::max_element(levels) - levels.begin());
    });
}

TEST(TimeTravel, LiveBlocksEqualTheReplay) {
    for_random_traces(15, [](const Case& test) {
        const uint64_t at = test.any_event();
        const AnyFilter any(test);
        std::multiset<Placement> expected, unordered;
        for (const Stay& stay : test.model.stays) {
            if (stay.is_live_after(at) && any.accepts(test, stay, stay.born))
                expected.insert(placement_of(stay));
        }
        query::for_each_live_block(test.trace, test.step_after(at), any.filter,
                                   [&](std::span<const Block> blocks) {
                                       for (const Block& block : blocks)
                                           unordered.insert(placement_of(block));
                                   });
        EXPECT_EQ(unordered, expected);

        std::vector<Placement> ordered;
        const auto append = [&](std::span<const Block> blocks) {
            for (const Block& block : blocks) ordered.push_back(placement_of(block));
        };
        query::for_each_live_block_by_address(test.trace, test.step_after(at), any.filter, append, {},
                                              test.below(40));
        EXPECT_TRUE(
            std::ranges::is_sorted(ordered, {}, [](const Placement& block) { return std::get<0>(block); }));
        EXPECT_EQ(std::multiset(ordered.begin(), ordered.end()), expected);
    });
}

void expect_lifetimes(const Case& test, query::BlockFilter filter, std::span<const Stay> expected) {
    const size_t page_size = 1 + test.below(30);
    std::vector<query::BlockLifetime> found;
    for (std::optional<Step> since = filter.since; since;) {
        filter.since = *since;
        const query::AddressHistory page = query::address_history(test.trace, filter, page_size);
        EXPECT_EQ(page.lifetimes.size(), std::min(page_size, expected.size() - found.size()));
        found.insert(found.end(), page.lifetimes.begin(), page.lifetimes.end());
        since = page.more_since;
    }
    ASSERT_EQ(found.size(), expected.size());
    for (size_t index = 0; const Stay& stay : expected) {
        const query::BlockLifetime& lifetime = found[index++];
        EXPECT_EQ(placement_of(lifetime.block), placement_of(stay));
        EXPECT_EQ(lifetime.allocated, stamp_of(test, stay.born));
        EXPECT_EQ(lifetime.placed, stamp_of(test, stay.placed));
        std::optional<query::BlockLifetime::End> end;
        if (stay.ended <= test.trace.events()) {
            end = {stamp_of(test, stay.ended), test.model.events[stay.ended].kind, stay.ended_by};
        }
        EXPECT_EQ(lifetime.end, end);
    }
}

TEST(TimeTravel, AddressHistoryEqualsTheReplay) {
    for_random_traces(6, [](const Case& test) {
        AnyFilter any(test);
        if (test.below(4) != 0)
            any.filter.addresses = Range::sized(test.below(200) + (test.below(2) << 36), 1 + test.below(9));
        std::vector<Stay> expected;
        for (const Stay& stay : test.model.stays) {
            if (stay.placed <= test.trace.events() && any.accepts(test, stay, stay.placed))
                expected.push_back(stay);
        }
        expect_lifetimes(test, any.filter, expected);

        const size_t last = test.below(5);
        any.filter.since = query::start_of_last_lifetimes(test.trace, any.filter, last);
        expect_lifetimes(test, any.filter, std::span(expected).last(std::min(last, expected.size())));
    });
}

}  // namespace
}  // namespace memreel::test
