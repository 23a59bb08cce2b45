// A trace that keeps only the latest events is compared with a whole trace of the same events.

#include <gtest/gtest.h>

#include <random>

#include "store/latest/ranked_steps.hpp"
#include "store/random_events.hpp"
#include "store/sections/snapshot.hpp"
#include "store/snapshots.hpp"
#include "store/verify.hpp"

namespace memreel::test {
namespace {

std::string spelled(const store::Trace& trace, StackId stack) {
    std::string text;
    for (; stack != StackId::kEmpty; stack = trace.catalog()[stack].caller)
        text += trace.frames()[trace.frames().locations(trace.catalog()[stack].frame).front().function] + " ";
    return text;
}

std::string spelled(const store::Trace& trace, SiteId site) {
    return trace.catalog().name_of(trace.catalog()[site].heap) + ": " +
           spelled(trace, trace.catalog()[site].stack);
}

// A trace's rows and live blocks without its own steps and ids.
class Spelling {
public:
    explicit Spelling(const store::Trace& trace) : trace_(trace), rows_(all_rows(trace)) {}

    std::vector<std::string> rows_from(Step first) const {
        std::vector<std::string> texts;
        for (const Row& row : std::span(rows_).subspan(first)) {
            texts.push_back(fmt::format("{} at {} on {} by {}{}", index_of(row.kind), row.time,
                                        index_of(row.thread), spelled(trace_, row.stack),
                                        row.kind == RowKind::kNote ? "" : of(row.block)));
        }
        return texts;
    }

    std::multiset<std::string> live_after(Step step) const {
        std::map<Step, Block> live;
        for (const Row& row : std::span(rows_).first(step)) {
            if (begins_block(row.kind)) live[row.block.placed] = row.block;
            if (ends_block(row.kind)) {
                EXPECT_EQ(live.extract(row.block.placed).mapped(), row.block);
            }
        }
        std::multiset<std::string> texts;
        for (const auto& [placed, block] : live) texts.insert(of(block));
        return texts;
    }

private:
    std::string of(const Block& block) const {
        const Row& birth = rows_[block.birth];
        return fmt::format("{:#x}+{} of {}born at {} on {}", block.address, block.size,
                           spelled(trace_, block.site), birth.time, index_of(birth.thread));
    }

    const store::Trace& trace_;
    std::vector<Row> rows_;
};

uint64_t allocations_in(const store::Trace& trace) {
    uint64_t count = 0;
    for (const store::ChunkRef& chunk : trace.chunks()) count += chunk.allocations;
    return count;
}

void expect_same_as_tail(const store::Trace& kept, const store::Trace& whole) {
    EXPECT_EQ(store::verify(store::open_storage(kept.path())).trace_problems, std::vector<std::string>());
    const Step cut = whole.steps() - (kept.steps() - kept.first_step());
    EXPECT_EQ(Spelling(kept).live_after(kept.first_step()), Spelling(whole).live_after(cut));
    EXPECT_EQ(Spelling(kept).rows_from(kept.first_step()), Spelling(whole).rows_from(cut));
    EXPECT_EQ(Spelling(kept).live_after(kept.steps()), Spelling(whole).live_after(whole.steps()));

    const Dropped dropped = kept.dropped().value_or(Dropped{});
    EXPECT_EQ(allocations_in(kept) + dropped.allocations, allocations_in(whole));
    EXPECT_EQ(kept.count_notes({NoteKind::kAnomaly}) + dropped.anomalies,
              whole.count_notes({NoteKind::kAnomaly}));
    EXPECT_EQ(kept.events(), whole.events());
    uint64_t listed = 0;
    for (const DroppedSites::Amount& amount : kept.dropped_sites().at_peak)
        listed += kept.catalog()[kept.catalog()[amount.site].heap].counts_in_totals() ? amount.bytes : 0;
    EXPECT_EQ(listed, dropped.peak_bytes);
    const auto peak_of = [](const store::Trace& trace) {
        return std::ranges::max(trace.chunks(), {},
                                [](const store::ChunkRef& chunk) { return chunk.total.most; })
            .total.most;
    };
    EXPECT_EQ(std::max(peak_of(kept), dropped.peak_bytes), peak_of(whole));
}

TEST(RankedSteps, AgreeWithAPlainSearch) {
    std::mt19937_64 random(1);
    for (const size_t count : {0, 1, 7, 1000}) {
        for (const Step last : {Step{0}, Step{50}, Step{1} << 40, Step{UINT64_MAX}}) {
            // Most are small, so that some buckets are crowded and others empty.
            const auto draw = [&] { return std::min(random() >> random() % 64, last); };
            std::vector<Step> steps(count);
            std::ranges::generate(steps, draw);
            std::ranges::sort(steps);
            store::RankedSteps ranked(count, last);
            for (const Step step : steps) ranked.push_back(step);
            for (size_t round = 0; round < 200; ++round) {
                const Step step = round < count ? steps[random() % count] : draw();
                ASSERT_EQ(ranked.count_below(step), std::ranges::lower_bound(steps, step) - steps.begin());
            }
        }
    }
}

TEST(Latest, IsTheTailOfTheWholeTraceAfterTheBlocksThatSurvived) {
    for (uint64_t seed = 0; seed < 6 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        const store::StoreTuning tuning{.chunk_rows = 2 + seed * seed % 97,
                                        .chunks_per_totals = 1 + seed % 4,
                                        .census_page_blocks = 5,
                                        .smallest_census = 8};
        const store::KeepLimits limits = seed % 2 == 0 ? store::KeepLimits{.bytes = 4096 * (1 + seed)}
                                                       : store::KeepLimits{.time = seed << 34};
        TraceBuilder whole(tuning, kWithFreeStacks);
        TraceBuilder kept(tuning, kWithFreeStacks, limits);
        RandomEvents(whole, seed).add(3000);
        RandomEvents events(kept, seed);
        for (int round = 0; round < 30; ++round) {
            events.add(100);
            if (seed % 3 != 0) kept.retire_unused(DefinitionSet(kept.definitions().catalog()));
        }
        const std::unique_ptr<store::Trace> trace = kept.finish();
        ASSERT_TRUE(trace->dropped());
        expect_same_as_tail(*trace, *whole.finish());
    }
}

// Allocates and frees a block at each tick, with a stack and a scope that no earlier block had.
void churn(TraceBuilder& builder, ingest::LiveHeap& heap, Ticks from, Ticks to) {
    for (Ticks time = from; time < to; ++time) {
        builder.at(time, {});
        std::vector<std::string> functions;
        for (Ticks bits = time; bits != 0; bits /= 2)
            functions.emplace_back(bits % 2 == 0 ? "left" : "right");
        const ScopeId scope = builder.definitions().scope({}, "request", std::to_string(time * 7919));
        builder.allocate(heap, 0x9000, 1 + time % 100,
                         builder.definitions().site({heap.id(), builder.stack(functions), scope}));
        builder.free(heap, 0x9000);
    }
}

TEST(Latest, KeepsBetweenOnceAndTwiceTheTime) {
    TraceBuilder builder({}, {}, {.time = 100});
    ingest::LiveHeap& heap = builder.open_heap("malloc", HeapKind::kMalloc);
    for (Ticks time = 0; time < 1000; time += 37) {
        churn(builder, heap, time, time + 37);
        builder.flush();
        builder.confirm();
        const store::Trace trace(builder.path());
        EXPECT_GE(trace.duration() - trace.first_time(), std::min<Ticks>(time + 36, 100));
        EXPECT_LE(trace.duration() - trace.first_time(), 200);
    }
}

TEST(Latest, NeitherTheFileNorTheCatalogGrowsWithEverNewDefinitions) {
    constexpr uint64_t kLimit = 64 << 10;
    TraceBuilder builder({}, {}, {.bytes = kLimit});
    ingest::LiveHeap& heap = builder.open_heap("malloc", HeapKind::kMalloc);
    for (Ticks time = 0; time < 20'000; time += 500) {
        churn(builder, heap, time, time + 500);
        builder.retire_unused(DefinitionSet(builder.definitions().catalog()));
        EXPECT_LE(builder.flushed_bytes(), kLimit + kLimit / 16);
    }
    EXPECT_LT(builder.definitions().catalog().sites.size(), 600);
    EXPECT_LT(builder.definitions().catalog().stacks.size(), 6000);
    const std::unique_ptr<store::Trace> trace = builder.finish();
    EXPECT_GT(trace->storage().sections().back().end(), kLimit / 3);
    EXPECT_TRUE(trace->caveats().empty());
}

TEST(Latest, BlocksFromBeforeAnAttachStayNoAllocations) {
    TraceBuilder builder({}, {}, {.time = 100});
    ingest::LiveHeap& heap = builder.open_heap("malloc", HeapKind::kMalloc);
    for (uint64_t block = 1; block <= 3; ++block)
        builder.adopt(heap, block << 20, 8, builder.site(heap.id(), {"old"}));
    builder.note({.kind = NoteKind::kOldBlocks});
    churn(builder, heap, 1, 1000);
    builder.free(heap, 2 << 20);

    const std::unique_ptr<store::Trace> trace = builder.finish();
    EXPECT_EQ(allocations_in(*trace) + trace->dropped().value().allocations, 999);
    EXPECT_EQ(all_notes(*trace).front().step, 3);
    EXPECT_EQ(Spelling(*trace).live_after(trace->steps()).size(), 2);
}

TEST(Latest, AReaderKeepsItsTraceWhileThatIsDropped) {
    TraceBuilder builder({}, {}, {.time = 100});
    ingest::LiveHeap& heap = builder.open_heap("malloc", HeapKind::kMalloc);
    churn(builder, heap, 0, 50);
    builder.flush();
    const store::Trace early(builder.path());
    churn(builder, heap, 50, 1000);
    EXPECT_GT(builder.finish()->first_time(), 50);
    EXPECT_EQ(all_rows(early).size(), 100);
}

TEST(Latest, ASnapshotNamesTheSitesOfItsOwnFile) {
    TraceBuilder builder({}, {}, {.time = 100});
    ingest::LiveHeap& heap = builder.open_heap("malloc", HeapKind::kMalloc);
    churn(builder, heap, 0, 1000);
    const SiteId site = builder.site(heap.id(), {"main", "hold"});
    builder.allocate(heap, 0x1000, 8, site);
    const ingest::Ingest::SitePin pin = builder.pin_live_sites();
    const Snapshot graph{
        .addresses = {0x1000}, .sizes = {8}, .sites = {site}, .classes = {0}, .first_edges = {0, 0}};
    const SnapshotSummary summary{.step = builder.next_step(), .time = 1000};
    // The graph is built in the background, while the block is freed and its id could be given out again.
    builder.free(heap, 0x1000);
    builder.retire_unused(DefinitionSet(builder.definitions().catalog()));
    churn(builder, heap, 1000, 1090);
    builder.write_snapshot(summary, store::encode_snapshot(graph));

    const std::unique_ptr<store::Trace> trace = builder.finish();
    const Snapshot stored = store::read_snapshot(*trace, store::list_snapshots(*trace).taken.at(0));
    EXPECT_EQ(spelled(*trace, stored.sites.at(0)), "malloc: hold main ");
}

TEST(Latest, RepeatsWhatDroppedNotesDeclaredIfItStillHolds) {
    TraceBuilder builder({}, {}, {.time = 100});
    ingest::LiveHeap& heap = builder.open_heap("pool", HeapKind::kCustom);
    builder.add_core(heap, 0x1000, 0x3000, {});
    builder.remove_core(heap, 0x2000, 0x1000, {});
    builder.note({.kind = NoteKind::kModuleLoad, .address = 0x5000, .value = 1});
    builder.note({.kind = NoteKind::kModuleLoad, .address = 0x6000, .value = 2});
    builder.note({.kind = NoteKind::kModuleUnload, .address = 0x5000, .value = 1});
    builder.note({.kind = NoteKind::kMark, .text = "early"});
    churn(builder, heap, 0, 1000);

    std::vector<std::pair<NoteKind, uint64_t>> notes;
    for (const Note& note : all_notes(*builder.finish())) notes.emplace_back(note.kind, note.address);
    using enum NoteKind;
    EXPECT_EQ(notes, (decltype(notes){
                         {kModuleLoad, 0x6000}, {kCoreAdd, 0x1000}, {kCoreAdd, 0x3000}, {kFirstKept, 0}}));
}

}  // namespace
}  // namespace memreel::test
