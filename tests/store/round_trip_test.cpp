#include <gtest/gtest.h>

#include "store/random_events.hpp"
#include "store/sections/layouts.hpp"
#include "store/verify.hpp"
#include "support/errors.hpp"

namespace memreel::test {
namespace {

using testing::ElementsAre;

store::StoreTuning tuning_for(uint64_t seed) {
    return {.chunk_rows = 2 + seed * seed % 61,
            .chunks_per_totals = 1 + seed % 4,
            .census_page_blocks = 1 + seed % 7,
            .smallest_census = 1 + seed % 5};
}

class RoundTrip : public testing::Test {
protected:
    // Calls `check(trace, events)` for each of many seeds.
    template <class Check>
    void for_random_traces(Check check) {
        for (uint64_t seed = 0; seed < 40 && !HasFailure(); ++seed) {
            SCOPED_TRACE(testing::Message() << "seed " << seed);
            TraceBuilder builder(tuning_for(seed), kWithFreeStacks);
            RandomEvents events(builder, seed);
            events.add(seed * 20);
            check(*builder.finish(), events);
        }
    }
};

// Where the replay of `rows` stands before `step`, in the order of placing.
std::vector<Block> live_before(const std::vector<Row>& rows, Step step) {
    std::vector<Block> live;
    for (const Row& row : std::span(rows).first(step)) {
        if (begins_block(row.kind)) live.push_back(row.block);
        if (ends_block(row.kind)) std::erase(live, row.block);
    }
    return live;
}

TEST_F(RoundTrip, RowsAndNotesAreReadBackEqual) {
    for_random_traces([](const store::Trace& trace, const RandomEvents& events) {
        EXPECT_EQ(all_rows(trace), events.rows());
        EXPECT_EQ(all_notes(trace), events.notes());
        EXPECT_EQ(trace.events(), std::ranges::count_if(events.rows(), completes_event, &Row::kind));
        EXPECT_EQ(trace.count_notes({NoteKind::kAnomaly}),
                  std::ranges::count(events.notes(), NoteKind::kAnomaly, &Note::kind));
        EXPECT_TRUE(trace.complete());
        EXPECT_TRUE(store::verify(trace.storage().shared_from_this()).sound());
    });
}

TEST_F(RoundTrip, CensusesListTheLiveBlocksWithinTheirPagesBounds) {
    for_random_traces([](const store::Trace& trace, const RandomEvents& events) {
        ASSERT_EQ(trace.censuses().back().step, trace.steps());
        for (const store::CensusRef& census : trace.censuses()) {
            std::vector<Block> listed = all_blocks(trace, census);
            std::ranges::sort(listed, {}, &Block::placed);
            EXPECT_EQ(listed, live_before(events.rows(), census.step));
            for (const store::CensusPage& page : trace.pages(census)) {
                for (const Block& block : trace.blocks(census, page)) {
                    EXPECT_TRUE(page.addresses.begin <= block.address && block.end() <= page.addresses.end);
                    EXPECT_TRUE(page.least_birth <= block.birth && block.birth <= page.most_birth);
                    EXPECT_LE(page.least_placed, block.placed);
                }
            }
        }
    });
}

TEST_F(RoundTrip, TotalsEqualAReplay) {
    for_random_traces([](const store::Trace& trace, const RandomEvents& events) {
        std::vector<SiteTotal> stored(trace.catalog().sites.size());
        std::vector<SiteTotal> replayed = stored;
        Step step = 0;
        for (const store::TotalsRef& table : trace.totals()) {
            for (; step < table.step; ++step) {
                const Row& row = events.rows()[step];
                if (row.kind != RowKind::kNote) replayed[index_of(row.block.site)].apply(row.kind, row.block);
            }
            if (table.full) stored.assign(stored.size(), {});
            trace.add_totals(table, stored);
            EXPECT_EQ(stored, replayed);
        }
        EXPECT_EQ(step, trace.steps());
    });
}

TEST_F(RoundTrip, SummariesHoldTheLevelsOfTheirChunks) {
    for_random_traces([](const store::Trace& trace, const RandomEvents&) {
        const Catalog& catalog = trace.catalog();
        store::Level total;
        std::map<HeapId, store::Level> heaps;
        std::map<HeapId, uint64_t> stored_peaks;
        for (const store::ChunkRef& chunk : trace.chunks()) {
            total = {.last = total.last};
            uint64_t allocations = 0;
            Step step = chunk.first_step;
            const auto rows = trace.rows(chunk);
            for (const Row& row : *rows) {
                if (row.kind != RowKind::kNote) {
                    const HeapId heap = catalog[row.block.site].heap;
                    const uint64_t change = begins_block(row.kind) ? row.block.size : 0 - row.block.size;
                    heaps[heap].last += change;
                    total.last += catalog[heap].counts_in_totals() ? change : 0;
                    allocations += catalog[heap].counts_in_totals() && is_allocation(row.kind) ? 1 : 0;
                }
                if (completes_event(row.kind)) {
                    total.observe(step);
                    for (auto& [heap, level] : heaps) level.observe(step);
                }
                ++step;
            }
            EXPECT_EQ(std::tie(chunk.total.last, chunk.total.least, chunk.total.most, chunk.total.most_step),
                      std::tie(total.last, total.least, total.most, total.most_step));
            EXPECT_EQ(chunk.allocations, allocations);
            for (const auto& [heap, level] : trace.detail(chunk).heaps) {
                EXPECT_EQ(level.last, heaps[heap].last);
                stored_peaks[heap] = std::max(stored_peaks[heap], level.most);
            }
        }
        for (const auto& [heap, level] : heaps) EXPECT_EQ(stored_peaks[heap], level.most);
    });
}

TEST_F(RoundTrip, ChunksListTheirDeathsAndCoverTheirBlocks) {
    for_random_traces([](const store::Trace& trace, const RandomEvents&) {
        for (const store::ChunkRef& chunk : trace.chunks()) {
            const std::vector<Range> regions = trace.detail(chunk).regions;
            std::vector<Block> deaths;
            const auto rows = trace.rows(chunk);
            for (const Row& row : *rows) {
                if (row.kind == RowKind::kNote) continue;
                if (row.block.placed < chunk.first_step) deaths.push_back(row.block);
                EXPECT_GE(row.block.placed, chunk.oldest_death);
                EXPECT_TRUE(std::ranges::any_of(regions, [&](Range region) {
                    return region.begin <= row.block.address && row.block.end() <= region.end;
                }));
            }
            EXPECT_THAT(trace.deaths(chunk), testing::UnorderedElementsAreArray(deaths));
        }
    });
}

TEST(FullSize, ChunksAreReadBackEqual) {
    TraceBuilder builder({}, kWithFreeStacks);
    RandomEvents events(builder, 1);
    events.add(150'000);
    const auto trace = builder.finish();
    EXPECT_GE(trace->chunks().size(), 3);
    EXPECT_TRUE(all_rows(*trace) == events.rows());
    EXPECT_TRUE(all_notes(*trace) == events.notes());
}

TEST(Description, ProcessEndingAndCaveatsAreReadBack) {
    const Process process{{"a b", std::string("\0\xff", 2)},
                          "/bin/a",
                          "Durango",
                          1000,
                          5,
                          6,
                          7,
                          StartKind::kFork,
                          8,
                          9,
                          2,
                          1,
                          "t.reel",
                          10,
                          11,
                          12,
                          true,
                          {{"client", "here"}}};
    const Ending ending{EndKind::kSignal, 9, 1234, 2, 3};
    TraceBuilder builder(kTinyTuning, process);
    builder.write_caveat("something unseen");
    const auto trace = builder.finish(ending);
    EXPECT_EQ(store::to_bytes(trace->process(), *trace->ending()), store::to_bytes(process, ending));
    EXPECT_EQ(trace->seconds(trace->duration()), 1.234);
    EXPECT_THAT(trace->caveats(), ElementsAre("something unseen"));
    EXPECT_FALSE(trace->complete()) << "events were lost";
}

TEST(Description, LevelsAndSamplesMakeOneCurve) {
    TraceBuilder builder;
    builder.write_residency(20, {{AreaKind::kFile, "/a", 700}, {AreaKind::kRecorder, "", 50}});
    builder.write_resident_levels({{10, 500}, {30, 900}});
    const auto trace = builder.finish();
    EXPECT_THAT(trace->resident_levels(),
                ElementsAre(ResidentLevel{10, 500}, ResidentLevel{20, 700}, ResidentLevel{30, 900}));
}

TEST(Description, KeepsImageNumbersAndKindsOfCaveat) {
    TraceBuilder builder({}, {.image = 7, .parent_image = 3});
    builder.write_caveat("other");
    builder.write_caveat("missed", CaveatKind::kMissedProcess);
    const auto trace = builder.finish({.images = 9, .children = 2});
    EXPECT_EQ(std::pair(trace->process().image, trace->process().parent_image), std::pair(7UL, 3UL));
    EXPECT_EQ(std::pair(trace->ending()->images, trace->ending()->children), std::pair(9UL, 2UL));
    EXPECT_THAT(trace->caveats(CaveatKind::kMissedProcess), ElementsAre("missed"));
}

TEST(Growing, TraceSaysHowFarItIsCurrentAndDoesNotGrowByThat) {
    TraceBuilder builder;
    const auto current_until = [&] { return store::Trace(builder.path()).current_until(); };
    builder.mark_progress(100);
    const size_t size = builder.read().size();
    builder.mark_progress(1'000'000);
    EXPECT_EQ(builder.read().size(), size);
    builder.write_caveat("a section after the mark");
    EXPECT_EQ(current_until(), 1'000'000U);

    builder.at(1'500'000, {});
    builder.note({.kind = NoteKind::kMark});
    builder.mark_progress(2'000'000);
    EXPECT_EQ(current_until(), 1'500'000U) << "an event is not in the file yet";
    builder.rest();
    builder.mark_progress(2'000'000);
    EXPECT_EQ(current_until(), 2'000'000U);

    builder.note({.kind = NoteKind::kMark});
    const auto trace = builder.finish();
    EXPECT_EQ(trace->events(), 2U);
    EXPECT_FALSE(store::is_cut(trace->storage()));
}

TEST(Growing, TraceOpensWithTheFlushedEvents) {
    TraceBuilder builder({}, kWithFreeStacks);
    RandomEvents events(builder, 2);
    events.add(100);
    builder.flush();
    const std::vector<Row> flushed = events.rows();
    events.add(100);
    const store::Trace trace(builder.path());
    EXPECT_TRUE(trace.storage().tail().has_writer);
    EXPECT_FALSE(trace.complete());
    EXPECT_EQ(all_rows(trace), flushed);
    EXPECT_THAT([&] { store::FileSink::create(builder.path()); }, fails_with("still being written"));
}

}  // namespace
}  // namespace memreel::test
