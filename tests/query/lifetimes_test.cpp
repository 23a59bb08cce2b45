#include "query/lifetimes/lifetimes.hpp"

#include "query/random_traces.hpp"

namespace memreel::test {
namespace {

void add_allocation(const Case& test, const Stay& stay, query::Lifetimes& lifetimes) {
    query::SiteLifetimes& site = lifetimes.by_site[index_of(stay.site)];
    site.allocated += {1, stay.size};
    lifetimes.by_size[query::size_class_of(stay.size)] += {1, stay.size};
    const ModelEvent& event = test.model.events[stay.born];
    if (event.kind != "reallocate") return;
    const Stay& old = test.model.stays[event.ended.value()];
    ++site.reallocations;
    if (old.address != stay.address) site.copied += {1, std::min(old.size, stay.size)};
    if (old.chain == 0) ++site.chains;
    site.longest_chain = std::max(site.longest_chain, stay.chain);
    site.largest_reallocation = std::max(site.largest_reallocation, stay.size);
}

TEST(Lifetimes, EqualTheReplay) {
    for_random_traces(4, [](const Case& test) {
        const std::string heap = test.any_heap();
        query::LifetimeOptions options{.threshold = test.below(uint64_t{1} << test.below(24))};
        query::Lifetimes expected;
        expected.by_site.resize(test.trace.catalog().sites.size());
        for (size_t site = 0, some = test.below(2); some != 0 && site < expected.by_site.size(); site += 2) {
            options.sites.push_back(static_cast<SiteId>(site));
        }

        for (const Stay& stay : test.model.stays) {
            if (stay.placed > test.trace.events() || !test.in_heap(stay, heap)) continue;
            if (!options.sites.empty() && index_of(stay.site) % 2 != 0) continue;
            if (stay.is_first) add_allocation(test, stay, expected);
            if (stay.ended > test.trace.events()) {
                expected.never_ended += {1, stay.size};
            } else if (!stay.lives_on) {
                const Ticks microseconds =
                    test.model.events[stay.ended].time - test.model.events[stay.born].time;
                expected.by_lifetime.at(microseconds == 0 ? 0 : std::to_string(microseconds).size()) +=
                    {1, stay.size};
                if (microseconds <= options.threshold)
                    expected.by_site[index_of(stay.site)].short_lived += {1, stay.size};
            }
        }
        const query::Lifetimes found =
            query::measure_lifetimes(test.trace, query::HeapSelection(test.trace, heap), options);
        EXPECT_EQ(found.by_lifetime, expected.by_lifetime);
        EXPECT_EQ(found.never_ended, expected.never_ended);
        EXPECT_EQ(found.by_size, expected.by_size);
        EXPECT_TRUE(found.by_site == expected.by_site);
    });
}

}  // namespace
}  // namespace memreel::test
