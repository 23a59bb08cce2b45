#pragma once

#include <gtest/gtest.h>

#include "query/model.hpp"
#include "query/seek/live_blocks.hpp"

namespace memreel::test {

// A trace of the first events of a model, and random questions to put to both.
struct Case {
    const store::Trace& trace;
    const Model& model;
    std::mt19937_64& random;

    uint64_t below(uint64_t bound) const { return random() % bound; }
    uint64_t any_event() const { return below(trace.events() + 1); }
    Step step_after(uint64_t events) const { return query::after_events(trace, events).step; }
    const ModelSite& site_of(const Stay& stay) const { return model.sites.at(stay.site); }

    std::string any_heap() const {
        const std::string name = std::array{"", "", "malloc", "pool", "managed", "mmap"}[below(6)];
        const Catalog& catalog = trace.catalog();
        const auto is_named = [&](const Heap& heap) { return catalog[heap.name] == name; };
        return std::ranges::any_of(catalog.heaps, is_named) ? name : "";
    }
    bool in_heap(const Stay& stay, const std::string& heap) const {
        return heap.empty() ? site_of(stay).heap != "mmap" : site_of(stay).heap == heap;
    }
};

// A random filter, in the terms of the trace and of the model.
struct AnyFilter {
    std::string heap;
    uint64_t since = 0;
    uint64_t until = UINT64_MAX;
    query::BlockFilter filter;

    explicit AnyFilter(const Case& test)
        : heap(test.any_heap()), filter{query::HeapSelection(test.trace, heap)} {
        if (test.below(3) == 0) filter.since = test.step_after(since = test.any_event());
        if (test.below(3) == 0) filter.until = test.step_after(until = test.any_event());
        if (test.below(3) == 0) filter.addresses = Range::sized(test.below(200), 1 + test.below(50));
    }

    bool accepts(const Case& test, const Stay& stay, uint64_t arrival) const {
        return test.in_heap(stay, heap) && since < arrival && arrival <= until &&
               filter.addresses.overlaps(Range::sized(stay.address, std::max<uint64_t>(stay.size, 1)));
    }
};

// Runs `check` `times` times on each of many traces with tiny chunks and censuses, whole and cut short.
inline void for_random_traces(int times, const std::function<void(const Case&)>& check) {
    for (uint64_t seed = 0; seed < 60 && !testing::Test::HasFailure(); ++seed) {
        TraceBuilder builder({.chunk_rows = 2 + seed * seed % 37,
                              .chunks_per_totals = 1 + seed % 4,
                              .census_page_blocks = 1 + seed % 7,
                              .smallest_census = seed % 10 == 9 ? 1000 : 1 + seed % 5},
                             {.command = {"app"}, .free_stacks = true});
        const Model model(builder, seed, seed * 8);
        const std::unique_ptr<store::Trace> whole = builder.finish();
        ASSERT_EQ(whole->events(), seed * 8);
        const std::string bytes = builder.read();
        std::mt19937_64 random(seed);
        for (const size_t size : {bytes.size(), bytes.size() - random() % (bytes.size() / 2),
                                  bytes.size() - random() % (bytes.size() / 2)}) {
            SCOPED_TRACE(fmt::format("seed {}, {} of {} bytes", seed, size, bytes.size()));
            const ScratchFile file(bytes.substr(0, size));
            const store::Trace trace(file.path());
            for (int i = 0; i < times && !testing::Test::HasFailure(); ++i) check({trace, model, random});
        }
    }
}

}  // namespace memreel::test
